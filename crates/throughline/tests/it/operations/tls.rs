//! Serving TLS.

use std::fs;
use std::path::Path;

use super::*;

/// Writes a new certificate and its key, as an editor on Windows would, and returns the first.
fn certify(directory: &Path) -> reqwest::Certificate {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    for (name, pem) in
        [("cert.pem", made.cert.pem()), ("key.pem", made.signing_key.serialize_pem())]
    {
        fs::write(directory.join(name), format!("\u{feff}{}", pem.replace('\n', "\r\n"))).unwrap();
    }
    reqwest::Certificate::from_der(made.cert.der()).unwrap()
}

/// The body at `url`, or `None` if a client that trusts only this certificate cannot connect.
fn get(url: &str, trusted: &reqwest::Certificate) -> Option<String> {
    let _ = throughline_platform::egress::crypto_provider().install_default();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([trusted.clone()]);
    let client = client.build().unwrap();
    wait(url, async { client.get(url).send().await.ok()?.text().await.ok() })
}

#[test]
fn the_host_serves_https_alone_and_takes_a_new_certificate_on_sighup() {
    let workspace = Workspace::new();
    let old = certify(workspace.path());
    let flags = ["--tls-cert", "cert.pem", "--tls-key", "key.pem"];
    let mut host = workspace.spawn(&[&["serve", "--listen", "127.0.0.1:0"], &flags[..]].concat());
    let base = host.stdout.line().unwrap().rsplit(' ').next().unwrap().to_owned();
    assert!(base.starts_with("https://127.0.0.1:"), "{base}");
    let _silent = std::net::TcpStream::connect(base.trim_start_matches("https://")).unwrap();
    let url = format!("{base}/.well-known/eep.json");
    assert_contains(&get(&url, &old).unwrap(), &base);
    assert_eq!(get(&url.replace("https", "http"), &old), None);

    fs::write(workspace.path().join("key.pem"), "half written").unwrap();
    host.signal("HUP");
    host.stderr.until("the old certificate stays");
    assert!(get(&url, &old).is_some());
    let new = certify(workspace.path());
    host.signal("HUP");
    host.stderr.until("read again");
    assert_eq!((get(&url, &new).is_some(), get(&url, &old)), (true, None));
    host.signal("TERM");
    host.finish().succeeded();
}

#[test]
fn files_that_cannot_serve_are_one_line() {
    let workspace = Workspace::new();
    certify(workspace.path());
    fs::rename(workspace.path().join("key.pem"), workspace.path().join("other.pem")).unwrap();
    certify(workspace.path());
    for (certificate, key, parts) in [
        ("missing.pem", "key.pem", ["missing.pem (--tls-cert)", "No such file"]),
        ("key.pem", "key.pem", ["key.pem (--tls-cert)", "no certificate"]),
        ("cert.pem", "cert.pem", ["cert.pem (--tls-key)", "no unencrypted private key"]),
        ("cert.pem", "other.pem", ["cert.pem", "other.pem"]),
    ] {
        let flags =
            ["serve", "--listen", "127.0.0.1:0", "--tls-cert", certificate, "--tls-key", key];
        workspace.run(&flags).failed_in_one_line(&parts);
    }
    assert_contains(&failed_start(&["--tls-cert", "cert.pem"], &[]).stderr, "--tls-key");
}
