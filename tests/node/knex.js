// Run in a copy of examples/orms/knex. Reads constants as JSON, and prints what the searches
// and pages of tests/orms.py give, each with its plan.
const fs = require("fs");
const knex = require("knex")(require(`${process.cwd()}/knexfile.js`));
const geo = require(`${process.cwd()}/geoprefix_knex.cjs`)(knex);

const given = JSON.parse(fs.readFileSync(0, "utf8"));
const { HERE, BOX, TRIANGLE, ROUTE } = given;
const here = geo.zkey(13.405, 52.52);
const berlin = knex("cities")
  .select(geo.zkey(knex.ref("lon"), knex.ref("lat")))
  .where({ name: "Berlin" });

const searches = {
  "radius on an expression": [
    "cities",
    geo.dwithin(geo.zkey(knex.ref("lon"), knex.ref("lat")), here, 300000),
  ],
  radius: ["depots", geo.dwithin("at", here, 300000)],
  "radius from text": ["depots", geo.dwithin("depots.at", HERE, 300000)],
  box: ["depots", geo.within("at", geo.zbox(5, 45, 20, 55))],
  cell: ["depots", geo.within("at", geo.zcell(here, 10))],
  circle: ["depots", geo.within("at", geo.zcircle(here, 300000))],
  "polygon from text": ["depots", geo.within("at", TRIANGLE)],
  corridor: ["depots", geo.shapeDWithin(geo.zshape(ROUTE), knex.ref("at"), 50000)],
  "circles at a key": ["depots", geo.contains("reach", HERE)],
  "circles in a box": ["depots", geo.intersects("reach", BOX)],
  "shapes at a key": [
    "countries",
    geo.contains("shape", geo.zshape({ type: "Point", coordinates: [13.405, 52.52] })),
  ],
  "shapes on a line": ["countries", geo.intersects("shape", ROUTE)],
  "shapes in a box": ["countries", geo.within("shape", BOX)],
  "shapes near": ["countries", geo.shapeDWithin("shape", here, 300000)],
  join: ["depots", geo.dwithin("at", berlin, 300000)],
};

async function main() {
  const connection = await knex.client.acquireConnection();
  let plan;
  connection.on("notice", (notice) => (plan = notice.message));
  const run = async (query) => {
    plan = null;
    return [await query.connection(connection), plan];
  };

  const result = { searches: {}, pages: [] };
  for (const [name, [table, condition]] of Object.entries(searches)) {
    result.searches[name] = await run(knex(table).where(condition).pluck("id"));
  }
  result.byValue = [];
  result.nearest = [];
  const forms = async (name) => {
    const text = (await knex.raw(`SELECT ${given.GIVEN[name]} AS value`)).rows[0].value;
    const geojson = given.GEOJSON[name];
    return geojson ? [text, geojson, { toGeoJSON: () => ({ type: "Feature", geometry: geojson }) }] : [text];
  };
  for (const search of given.BY_VALUE) {
    const [table, column, lookup, meters, name] = search;
    const method = geo[lookup === "dwithin" && column === "shape" ? "shapeDWithin" : lookup];
    for (const value of await forms(name)) {
      result.byValue.push([search, ...(await run(knex(table).where(method(column, value, meters)).pluck("id")))]);
    }
  }
  for (const name of ["key", "route"]) {
    for (const value of await forms(name)) {
      const rows = await knex("depots").select("id").modify(geo.nearest, "at", value).limit(3);
      result.nearest.push([name, rows.map((row) => row.id)]);
    }
  }
  let after;
  while (result.pages.length < given.PAGES) {
    const query = knex("depots").select("id").modify(geo.nearest, "at", here, { after });
    const [rows, pagePlan] = await run(query.limit(given.PAGE_SIZE));
    const page = rows.map((row) => [row.meters, row.id]);
    result.pages.push([page, pagePlan]);
    after = page.at(-1);
  }
  await knex.client.releaseConnection(connection);

  const key = knex.raw("CASE WHEN id <> 2 THEN at END");
  const few = async (after) => {
    const query = knex("depots").select("id").where("id", "<=", 3);
    return (await query.modify(geo.nearest, key, here, { after })).map((row) => [row.meters, row.id]);
  };
  const first = await few();
  result.nullKey = [first, await few(first[0])];

  await knex.schema.createTable("every_type", (table) => {
    for (const type of Object.keys(given.VALUES)) table.specificType(type, type);
  });
  await knex("every_type").insert([given.VALUES, { ...given.VALUES, zkey: given.GEOJSON.key, zshape: JSON.parse(given.VALUES.zshape) }]);
  result.values = await knex("every_type").where(given.VALUES);
  result.position = geo.position(result.values[0].zkey);
  await knex.schema.dropTable("every_type");
  console.log(JSON.stringify(result));
}

main().finally(() => knex.destroy());
