// Usage: node predict.js MODEL_JSON INPUT
// Runs a tfjs graph model on INPUT, a JSON array, and prints the output as JSON.
const fs = require("fs");
const path = require("path");
const tf = require("@tensorflow/tfjs");

// Plain tfjs has no file loader; the one in tfjs-node would bring a native TensorFlow with it.
function readModel(file) {
  const { weightsManifest, ...model } = JSON.parse(fs.readFileSync(file, "utf8"));
  const shards = weightsManifest
    .flatMap((group) => group.paths)
    .map((name) => fs.readFileSync(path.join(path.dirname(file), name)));
  return {
    ...model,
    weightSpecs: weightsManifest.flatMap((group) => group.weights),
    weightData: new Uint8Array(Buffer.concat(shards)).buffer,
  };
}

async function main(file, input) {
  tf.enableProdMode();
  await tf.setBackend("cpu");
  const model = await tf.loadGraphModel({ load: async () => readModel(file) });
  const output = model.predict(tf.tensor(JSON.parse(input)));
  console.log(JSON.stringify(await output.array()));
}

main(...process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
