//! A TCP relay that a test can cut.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;

/// The network between a node and its database, which breaks when a test says so. It lasts as long
/// as the test process.
pub struct Relay {
    pub port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    clients: Mutex<Vec<TcpStream>>,
    armed: Mutex<Option<ArmedFault>>,
}

struct ArmedFault {
    text: &'static str,
    fault: Fault,
    triggered: Sender<DelayedMessage>,
}

enum Fault {
    LoseReply,
    Delay,
    Stall,
}

/// A message whose sender's connection broke before it reached the server.
pub struct DelayedMessage {
    message: Vec<u8>,
    server: TcpStream,
    replies: Receiver<Vec<u8>>,
}

impl DelayedMessage {
    /// Delivers the message late, and returns the server's reply, which its sender never sees.
    pub fn deliver(&mut self) -> String {
        const READY_FOR_QUERY: &[u8] = b"Z\0\0\0\x05I";
        self.server.write_all(&self.message).unwrap();
        let mut reply = Vec::new();
        while !reply.ends_with(READY_FOR_QUERY) {
            reply.extend(self.replies.recv().unwrap());
        }
        String::from_utf8_lossy(&reply).into_owned()
    }

    fn deliver_all_but_the_end(&mut self) {
        const SYNC: &[u8] = b"S\0\0\0\x04";
        self.server.write_all(self.message.strip_suffix(SYNC).unwrap()).unwrap();
        self.message = SYNC.to_vec();
    }
}

impl Relay {
    pub fn to(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), shared: Arc::default() };
        let shared = Arc::clone(&relay.shared);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) else { continue };
                shared.clients.lock().unwrap().push(client.try_clone().unwrap());
                let shared = Arc::clone(&shared);
                thread::spawn(move || shared.forward(client, server));
            }
        });
        relay
    }

    /// Breaks every connection. New ones work.
    pub fn cut(&self) {
        for client in self.shared.clients.lock().unwrap().drain(..) {
            let _ = client.shutdown(Shutdown::Both);
        }
    }

    /// The next message that holds `text` is carried out, and its reply is lost with the connection.
    pub fn lose_reply_to(&self, text: &'static str) -> Receiver<DelayedMessage> {
        self.arm(text, Fault::LoseReply)
    }

    /// The next message that holds `text` is held back, and its connection breaks.
    pub fn delay(&self, text: &'static str) -> Receiver<DelayedMessage> {
        self.arm(text, Fault::Delay)
    }

    /// The next message that holds `text` arrives without its last bytes, and then its connection
    /// falls silent, as when a node freezes in the middle of an exchange.
    pub fn stall(&self, text: &'static str) -> Receiver<DelayedMessage> {
        self.arm(text, Fault::Stall)
    }

    fn arm(&self, text: &'static str, fault: Fault) -> Receiver<DelayedMessage> {
        let (triggered, receiver) = mpsc::channel();
        *self.shared.armed.lock().unwrap() = Some(ArmedFault { text, fault, triggered });
        receiver
    }
}

impl Shared {
    fn forward(&self, mut client: TcpStream, mut server: TcpStream) {
        let _ = (client.set_nodelay(true), server.set_nodelay(true));
        let diverted = Arc::new(Mutex::new(None::<Sender<Vec<u8>>>));
        let (mut from_server, mut to_client) =
            (server.try_clone().unwrap(), client.try_clone().unwrap());
        let diversion = Arc::clone(&diverted);
        thread::spawn(move || {
            while let Some(reply) = read_some(&mut from_server) {
                match &*diversion.lock().unwrap() {
                    Some(replies) => drop(replies.send(reply)),
                    None => drop(to_client.write_all(&reply)),
                }
            }
            let _ = to_client.shutdown(Shutdown::Both);
        });

        while let Some(message) = read_some(&mut client) {
            let matches =
                |armed: &mut ArmedFault| String::from_utf8_lossy(&message).contains(armed.text);
            let Some(armed) = self.armed.lock().unwrap().take_if(matches) else {
                let _ = server.write_all(&message);
                continue;
            };
            let (sender, replies) = mpsc::channel();
            *diverted.lock().unwrap() = Some(sender);
            let mut delayed = DelayedMessage { message, server, replies };
            match armed.fault {
                Fault::LoseReply => drop(delayed.deliver()),
                Fault::Delay => {}
                Fault::Stall => delayed.deliver_all_but_the_end(),
            }
            if !matches!(armed.fault, Fault::Stall) {
                let _ = client.shutdown(Shutdown::Both);
            }
            let _ = armed.triggered.send(delayed);
            return;
        }
        let _ = server.shutdown(Shutdown::Both);
    }
}

fn read_some(stream: &mut TcpStream) -> Option<Vec<u8>> {
    let mut bytes = vec![0; 64 << 10];
    let length = stream.read(&mut bytes).ok().filter(|length| *length > 0)?;
    bytes.truncate(length);
    Some(bytes)
}
