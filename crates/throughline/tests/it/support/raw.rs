//! HTTP by hand, for clients that stop half-way.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use super::{DEADLINE, Host};

/// A connection that has sent `text`, or as much of them as the host took.
pub fn connect_and_send(host: &Host, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(host.url().replace("http://", "")).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    stream.set_write_timeout(Some(DEADLINE)).unwrap();
    let _ = stream.write_all(text.as_bytes());
    stream
}

pub fn status(stream: impl Read) -> u16 {
    let line = BufReader::new(stream).lines().next().unwrap().unwrap();
    line.split(' ').nth(1).unwrap().parse().unwrap()
}

pub fn post(path: &str, framing: &str) -> String {
    head("POST", path, framing)
}

/// With the admin's key.
pub fn head(method: &str, path: &str, headers: &str) -> String {
    let key = Host::ADMIN_KEY;
    format!(
        "{method} {path} HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {key}\r\n{headers}\r\n\r\n"
    )
}
