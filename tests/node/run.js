// Reads {connection, queries} as JSON, and prints each query's rows and the notices it raised.
const fs = require("fs");
const { Client } = require("pg");

async function main() {
  const { connection, queries } = JSON.parse(fs.readFileSync(0, "utf8"));
  const client = new Client(connection);
  let notices;
  await client.connect();
  client.on("notice", (notice) => notices.push(notice.message));
  try {
    const results = [];
    for (const query of queries) {
      notices = [];
      const { rows } = await client.query({ ...query, rowMode: "array" });
      results.push({ rows, notices });
    }
    console.log(JSON.stringify(results));
  } finally {
    await client.end();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
