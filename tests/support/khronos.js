// Reads a JSON list of paths on stdin, and prints the list of each file's errors.
const fs = require("fs");
const path = require("path");
const validator = require("gltf-validator");

async function errors(file) {
  const report = await validator.validateBytes(new Uint8Array(fs.readFileSync(file)), {
    maxIssues: 0,
    externalResourceFunction: async (uri) =>
      new Uint8Array(fs.readFileSync(path.resolve(path.dirname(file), decodeURIComponent(uri)))),
  });
  return report.issues.messages
    .filter((message) => message.severity === 0)
    .map((message) => `${message.code} ${message.pointer ?? ""}`);
}

(async () => {
  const results = [];
  for (const file of JSON.parse(fs.readFileSync(0, "utf8"))) results.push(await errors(file));
  console.log(JSON.stringify(results));
})();
