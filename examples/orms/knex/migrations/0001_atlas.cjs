exports.up = async (knex) => {
  await knex.raw("CREATE EXTENSION IF NOT EXISTS geoprefix");
  await knex.schema.createTable("cities", (table) => {
    table.increments();
    table.text("name");
    table.double("lon");
    table.double("lat");
  });
  await knex.raw("CREATE INDEX cities_at ON cities (zkey(lon, lat))");
  await knex.schema.createTable("depots", (table) => {
    table.increments();
    table.text("name");
    table.specificType("at", "zkey").index("depots_at");
    table.specificType("reach", "zcircle").index("depots_reach", "gist");
  });
  await knex.schema.createTable("countries", (table) => {
    table.increments();
    table.text("name");
    table.specificType("shape", "zshape").index("countries_shape", "gist");
  });
};

exports.down = async (knex) => {
  await knex.schema.dropTable("countries").dropTable("depots").dropTable("cities");
  await knex.raw("DROP EXTENSION geoprefix");
};
