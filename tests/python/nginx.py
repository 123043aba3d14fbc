"""A real nginx on a free loopback port."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

from host import wait_until

# Apart from the server, this only keeps nginx in the foreground and its files in one directory.
CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port} {listen};
        {server}
    }}
}}
"""


@contextmanager
def nginx(directory, server, listen=""):
    """Serves the directives in `server`, with the options in `listen`, and yields the port."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    assert program, "this needs nginx; on Debian, apt-get install nginx"
    # While this is bound, the system gives the port to nobody else. nginx may still listen on it.
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        _, port = reserved.getsockname()
        (directory / "nginx.conf").write_text(
            CONFIG.format(port=port, listen=listen, server=server)
        )
        with subprocess.Popen([program, "-p", directory, "-c", "nginx.conf"]) as process:
            try:
                # It writes this file once it listens.
                wait_until(lambda: (directory / "nginx.pid").exists() or process.poll() is not None)
                yield port
            finally:
                process.kill()
