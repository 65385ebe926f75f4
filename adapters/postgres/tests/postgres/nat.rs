//! A stand-in for a NAT: a TCP proxy on loopback that can forget its connections.

use std::sync::{Arc, Mutex};

use tokio::{
    io::{AsyncReadExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
    sync::watch,
};

/// What happens to the next packet of a connection that the NAT has forgotten.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Loss {
    Reset,
    Silence,
}

pub(crate) struct Nat {
    /// The URL that it was given, with its own port.
    pub(crate) url: String,
    target: Arc<Mutex<u16>>,
    losses: watch::Sender<Loss>,
}

impl Nat {
    pub(crate) async fn before(url: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let own = format!("localhost:{}", listener.local_addr().unwrap().port());
        let nat = Self {
            url: url.replace(&format!("localhost:{}", port(url)), &own),
            target: Arc::new(Mutex::new(port(url))),
            losses: watch::Sender::new(Loss::Reset),
        };
        let (target, losses) = (nat.target.clone(), nat.losses.clone());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, *target.lock().unwrap(), losses.subscribe()));
            }
        });
        nat
    }

    /// Forgets every open connection, and tells neither end. New connections work.
    pub(crate) fn forget(&self, loss: Loss) {
        self.losses.send_replace(loss);
    }

    /// Sends new connections to another server.
    pub(crate) fn point_at(&self, url: &str) {
        *self.target.lock().unwrap() = port(url);
    }
}

pub(crate) fn port(url: &str) -> u16 {
    let (_, rest) = url.rsplit_once(':').unwrap();
    rest.split('/').next().unwrap().parse().unwrap()
}

async fn carry(mut client: TcpStream, port: u16, mut losses: watch::Receiver<Loss>) {
    let mut server = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    for stream in [&client, &server] {
        stream.set_nodelay(true).unwrap();
    }
    tokio::select! {
        biased;
        _ = losses.changed() => {}
        _ = copy_bidirectional(&mut client, &mut server) => return,
    }
    drop(server);
    let loss = *losses.borrow();
    match loss {
        // Closing a socket that has unread bytes sends a reset.
        Loss::Reset => drop(client.peek(&mut [0]).await),
        Loss::Silence => drop(client.read_to_end(&mut Vec::new()).await),
    }
}
