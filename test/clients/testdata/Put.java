import io.grpc.*;
import io.grpc.netty.*;
import io.grpc.stub.ClientCalls;
import io.netty.handler.ssl.*;
import java.io.*;
import java.util.concurrent.TimeUnit;

/** Writes to one member through gRPC for Java, and prints a line for each request. */
public class Put implements MethodDescriptor.Marshaller<byte[]> {
  public InputStream stream(byte[] request) { return new ByteArrayInputStream(request); }
  public byte[] parse(InputStream answer) { return new byte[0]; }

  public static void main(String[] args) throws Exception {
    String[] address = args[1].split("[:,]");
    var tls = GrpcSslContexts.configure(SslContextBuilder.forClient(), SslProvider.OPENSSL)
        .trustManager(new File(args[0], "ca.crt")).keyManager(new File(args[0], "tls.crt"), new File(args[0], "tls.key"));
    var channel = NettyChannelBuilder.forAddress(address[0], Integer.parseInt(address[1])).sslContext(tls.build()).build();
    var put = MethodDescriptor.newBuilder(new Put(), new Put()).setType(MethodDescriptor.MethodType.UNARY).setFullMethodName("etcdserverpb.KV/Put").build();
    for (;; Thread.sleep(20)) {
      try {
        var options = CallOptions.DEFAULT.withWaitForReady().withDeadlineAfter(60, TimeUnit.SECONDS);
        ClientCalls.blockingUnaryCall(channel, put, options, "\n\4java".getBytes());
        System.out.println("written");
      } catch (StatusRuntimeException error) {
        System.out.println("failed " + error);
      }
    }
  }
}
