// Writes through gRPC for Node, and prints a line for each request.
const fs = require("node:fs");
const grpc = require("@grpc/grpc-js");

const [pki, addresses] = process.argv.slice(2);
const files = ["ca.crt", "tls.key", "tls.crt"].map((name) => fs.readFileSync(`${pki}/${name}`));
const client = new grpc.Client("ipv4:" + addresses, grpc.credentials.createSsl(...files), {
  "grpc.service_config": '{"loadBalancingConfig": [{"round_robin": {}}]}',
  "grpc.ssl_target_name_override": "localhost",
  "grpc.max_reconnect_backoff_ms": 1000,
});
const asIs = (bytes) => bytes;

function put() {
  const metadata = new grpc.Metadata({ waitForReady: true });
  client.makeUnaryRequest("/etcdserverpb.KV/Put", asIs, asIs, Buffer.from("\n\x04node"), metadata, { deadline: Date.now() + 30000 }, (error) => {
    console.log(error ? "failed " + error.message : "written");
    setTimeout(put, 20);
  });
}
put();
