use std::io::{BufReader, Write};
use std::net::{SocketAddr, TcpStream};

use super::{PATIENCE, Running, example, line};

type Client = BufReader<TcpStream>;

const FULL: &str = "task refused: the pool is full";

fn connect(address: SocketAddr) -> Client {
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    BufReader::new(socket)
}

/// A server with two clients that are being served and two that wait, which has shed a fifth.
fn full_server(grace: &str) -> (Running, SocketAddr, [Client; 4]) {
    let mut server = Running::start(example("server").args(["--grace", grace]));
    let address = server.line().replace("listening on ", "");
    let address: SocketAddr = address.parse().unwrap();
    assert!(address.ip().is_loopback());

    let mut clients = [(); 4].map(|()| connect(address));
    assert_eq!(line(&mut clients[0]), "ready");
    assert_eq!(line(&mut clients[1]), "ready");
    assert_eq!(line(&mut connect(address)), FULL);
    (server, address, clients)
}

#[test]
fn sheds_load_when_full_and_serves_every_accepted_client_after_ctrl_c() {
    let (server, address, clients) = full_server("1h");
    server.press_ctrl_c();
    let mut turned_away = 2;
    let refusal = loop {
        match line(&mut connect(address)) {
            refusal if refusal == FULL => turned_away += 1,
            refusal => break refusal,
        }
    };
    assert_eq!(refusal, "task refused: the pool is shut down");

    for (number, mut client) in clients.into_iter().enumerate() {
        if number >= 2 {
            assert_eq!(line(&mut client), "ready");
        }
        writeln!(client.get_ref(), "client {number}").unwrap();
        assert_eq!(line(&mut client), format!("client {number}"));
    }
    let ended = server.finish();
    ended.expect(0, "");
    let summary = format!(r"Drained: 4 served, 0 left waiting, {turned_away} turned away\n");
    assert_eq!(ended.lines, [summary]);
}

#[test]
fn hangs_up_on_clients_that_outstay_the_grace() {
    let (server, _, mut clients) = full_server("10ms");
    server.press_ctrl_c();
    let ended = server.finish();
    ended.expect(0, "");
    let summary = r"Interrupted: 2 served, 2 left waiting, 1 turned away\n";
    assert_eq!(ended.lines, [summary]);
    assert_eq!(clients.each_mut().map(line), [""; 4]);
}
