"""Writes through gRPC's C core, which C++, Ruby and PHP share, and prints a line for each request."""
import sys
import time

import grpc

pki, addresses = sys.argv[1:]
files = [open(f"{pki}/{name}", "rb").read() for name in ("ca.crt", "tls.key", "tls.crt")]
options = [("grpc.lb_policy_name", "round_robin"), ("grpc.default_authority", "localhost"), ("grpc.max_reconnect_backoff_ms", 1000)]
put = grpc.secure_channel("ipv4:" + addresses, grpc.ssl_channel_credentials(*files), options).unary_unary("/etcdserverpb.KV/Put")
while True:
    try:
        put(b"\n\x06python", timeout=30, wait_for_ready=True)
        print("written", flush=True)
    except grpc.RpcError as error:
        print("failed", error.code(), error.details(), flush=True)
    time.sleep(0.02)
