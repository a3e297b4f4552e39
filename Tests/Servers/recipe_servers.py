"""A Kubernetes API and a mail server on loopback, under the given certificate and key.

The first line of output has their ports. Each later line is a credential that a client presented.
"""
import base64
import http.server
import socketserver
import ssl
import sys
import threading

context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(sys.argv[1], sys.argv[2])


class Cluster(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        print(self.headers["Authorization"], flush=True)
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")


class Mail(socketserver.BaseRequestHandler):
    def say(self, text):
        self.request.sendall(text.encode() + b"\r\n")

    def handle(self):
        lines = self.request.makefile("rb")
        self.say("220 ready")
        while words := lines.readline().split():
            verb = words[0].upper()
            if verb == b"EHLO":
                self.say("250-hello\r\n250-STARTTLS\r\n250 AUTH PLAIN OAUTHBEARER")
            elif verb == b"STARTTLS":
                self.say("220 go on")
                self.request = context.wrap_socket(self.request, server_side=True)
                lines = self.request.makefile("rb")
            elif verb == b"AUTH":
                if len(words) == 2:
                    self.say("334 ")
                    words.append(lines.readline())
                print(words[1].decode(), base64.b64decode(words[2]), flush=True)
                self.say("235 accepted")
            elif verb == b"DATA":
                self.say("354 go on")
                while lines.readline() not in (b".\r\n", b""):
                    pass
                self.say("250 queued")
            else:
                self.say("221 bye" if verb == b"QUIT" else "250 fine")


cluster = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Cluster)
cluster.socket = context.wrap_socket(cluster.socket, server_side=True)
mail = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Mail)
threading.Thread(target=mail.serve_forever, daemon=True).start()
print(cluster.server_port, mail.server_address[1], flush=True)
cluster.serve_forever()
