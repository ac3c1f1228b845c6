//! Downloads, from a mock of the hub.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use anyhow::Result;

use crate::command::{TOKENIZER, generate, says};

/// Gives these answers in turn, and then is gone. Returns its URL.
fn serve(answers: Vec<String>) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    std::thread::spawn(move || {
        for (answer, stream) in answers.iter().zip(listener.incoming().flatten()) {
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            (&stream).write_all(answer.as_bytes()).unwrap();
        }
    });
    Ok(url)
}

fn answer(status: u16, header: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} \r\nconnection: close\r\n{header}\r\n\r\n{body}")
}

#[test]
fn only_a_whole_download_is_kept() -> Result<()> {
    let home = tempfile::tempdir()?;
    let head = || answer(302, "x-repo-commit: c0ffee\r\nlocation: /elsewhere", "");
    let get = |body| answer(200, &format!("content-length: {}", TOKENIZER.len()), body);
    for (answers, text) in [
        (vec![answer(404, "content-length: 0", "")], "tokenizer.json failed: http status: 404"),
        (vec![answer(200, "x-repo-commit: ../up", "")], "names no commit"),
        (vec![head(), get(&TOKENIZER[..9])], "tokenizer.json failed: Peer disconnected"),
        (vec![head(), get(TOKENIZER)], "the prompt is empty"),
        (vec![], "the prompt is empty"),
    ] {
        let mut command = generate("some/model".as_ref(), &[""]);
        command.env("HF_HOME", home.path()).env("HF_ENDPOINT", serve(answers)?);
        says(command.env("NO_PROXY", "127.0.0.1"), text);
    }
    let file = home.path().join("hub/models--some--model/snapshots/c0ffee/tokenizer.json");
    assert_eq!(std::fs::read_to_string(file)?, TOKENIZER);
    Ok(())
}
