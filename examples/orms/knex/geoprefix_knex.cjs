// geoprefix's functions and operators for Knex. Copy this file into your application, then:
//
//   const geo = require("./geoprefix_knex.cjs")(knex);
//
// A column's value is its text, such as "(13.405,52.52)" for a key or GeoJSON for a shape.
// `geo.position(row.at)` gives a key's { lon, lat }.
//
// The first argument of a condition is a column's name or an expression. The others are expressions
// or values: a column's text, a GeoJSON object, or anything with toGeoJSON(), such as a Leaflet
// layer. Values are always sent as parameters. Name a column there with knex.ref.

// The texts that PostgreSQL would take for another type, unless it were told.
const TEXTS = {
  zcircle: /^\s*</,
  zcell: /^(?=.)[0-9b-hjkmnp-z]{0,13}(\/\d+)?$/,
  zshape: /linestring|polygon|multipoint|collection/i,
};

function asText(value) {
  const geojson = value?.toGeoJSON?.() ?? value;
  return typeof geojson?.type === "string" && !geojson.toSQL ? JSON.stringify(geojson) : value;
}

module.exports = (knex) => {
  const shapes = new WeakSet(); // the expressions that geo.zshape has made
  const typeOf = (value) => {
    const text = asText(value);
    if (typeof text !== "string") return shapes.has(value) ? "zshape" : undefined;
    return Object.keys(TEXTS).find((type) => TEXTS[type].test(text));
  };
  const typed = (value) => (typeOf(value) ? knex.raw(`?::${typeOf(value)}`, [asText(value)]) : asText(value));
  const distance = (column, other) => knex.raw("(?? <-> ?)", [column, typed(other)]);
  const zshape = (geometry) => {
    const shape = knex.raw("?::zshape", [typed(geometry)]);
    shapes.add(shape);
    return shape;
  };

  return {
    position(key) {
      const [lon, lat] = key.slice(1, -1).split(",").map(Number);
      return { lon, lat };
    },

    zkey: (lon, lat) => knex.raw("zkey(?, ?)", [lon, lat]),
    zbox: (west, south, east, north) => knex.raw("zbox(?, ?, ?, ?)", [west, south, east, north]),
    zcell: (key, bits) => knex.raw("zcell(?, ?)", [asText(key), bits]),
    zcircle: (center, meters) => knex.raw("zcircle(?, ?)", [asText(center), meters]),
    // From a GeoJSON object, from GeoJSON or WKT text, or from a key, a box or a cell.
    zshape,

    within: (column, region) => knex.raw("?? <@ ?", [column, typed(region)]),
    contains: (column, other) => knex.raw("?? @> ?", [column, typed(other)]),
    intersects: (column, other) =>
      knex.raw("?? && ?", [column, typeOf(other) === "zcell" ? zshape(other) : typed(other)]),
    // A column of keys, and a key or a shape.
    dwithin: (column, other, meters) =>
      typeOf(other) === "zshape"
        ? knex.raw("zshape_dwithin(?, ??, ?)", [typed(other), column, meters])
        : knex.raw("zkey_dwithin(??, ?, ?)", [column, typed(other), meters]),
    // A column of shapes, and a key or a shape.
    shapeDWithin: (column, other, meters) => {
      const name = typeOf(other) === "zshape" ? "zshape_within_distance" : "zshape_dwithin";
      return knex.raw(`${name}(??, ?, ?)`, [column, typed(other), meters]);
    },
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
