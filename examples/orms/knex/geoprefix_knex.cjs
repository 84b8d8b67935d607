// geoprefix's functions and operators for Knex. Copy this file into your application, then:
//
//   const geo = require("./geoprefix_knex.cjs")(knex);
//
// A column's value is its text, such as "(13.405,52.52)" for a key or GeoJSON for a shape.
// The first argument of a condition is a column's name or an expression. The others are values
// or expressions, and values are always sent as parameters. Name a column there with knex.ref.

module.exports = (knex) => {
  const distance = (column, other) => knex.raw("(?? <-> ?)", [column, other]);

  return {
    zkey: (lon, lat) => knex.raw("zkey(?, ?)", [lon, lat]),
    zbox: (west, south, east, north) => knex.raw("zbox(?, ?, ?, ?)", [west, south, east, north]),
    zcell: (key, bits) => knex.raw("zcell(?, ?)", [key, bits]),
    zcircle: (center, meters) => knex.raw("zcircle(?, ?)", [center, meters]),
    // From a GeoJSON object, or from GeoJSON or WKT text.
    zshape: (geometry) =>
      knex.raw("?::zshape", [
        geometry === null || typeof geometry === "string" ? geometry : JSON.stringify(geometry),
      ]),

    within: (column, region) => knex.raw("?? <@ ?", [column, region]),
    contains: (column, other) => knex.raw("?? @> ?", [column, other]),
    intersects: (column, other) => knex.raw("?? && ?", [column, other]),
    dwithin: (column, key, meters) => knex.raw("zkey_dwithin(??, ?, ?)", [column, key, meters]),
    shapeDWithin: (column, key, meters) =>
      knex.raw("zshape_dwithin(??, ?, ?)", [column, key, meters]),
    // Metres between two keys, or between a key and a shape.
    distance,

    // For query.modify: nearest first, with each row's distance as `meters`. The column `unique`
    // breaks ties. For the next page, pass the last row's [meters, unique] as `after`.
    // A row whose key is NULL has no distance, and is on no page.
    nearest(query, column, to, { unique = "id", after } = {}) {
      const meters = distance(column, to);
      query.select({ meters }).orderBy(["meters", unique]);
      if (after) query.whereRaw("(?, ??) > (?, ?)", [meters, unique, ...after]);
      else query.whereNotNull(meters);
    },
  };
};
