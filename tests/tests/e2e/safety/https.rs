use std::fs;
use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::get;
use tempfile::{TempDir, tempdir};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use trimtab_tests::{command, run};

use super::web::{Web, browse};

/// A site over HTTPS as `secure.test`, with a certificate made as a site's author would make it.
struct Https {
    home: TempDir,
    port: u16,
    _server: Runtime,
}

impl Https {
    fn before(web: &Web) -> Self {
        let home = tempdir().unwrap();
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem \
            -out cert.pem -subj /CN=secure.test -addext subjectAltName=DNS:secure.test";
        run(Command::new("openssl")
            .current_dir(&home)
            .args(request.split(' ')))
        .exits(0);
        fs::write(
            home.path().join("hosts"),
            "127.0.0.1 secure.test plain.test",
        )
        .unwrap();
        let certificate = CertificateDer::from_pem_file(home.path().join("cert.pem")).unwrap();
        let key = PrivateKeyDer::from_pem_file(home.path().join("key.pem")).unwrap();
        let config = ServerConfig::builder_with_provider(default_provider().into());
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        let config = config.with_single_cert(vec![certificate], key).unwrap();

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let server = Runtime::new().unwrap();
        server.spawn(relay(listener, Arc::new(config).into(), web.site.port));
        Self {
            home,
            port,
            _server: server,
        }
    }

    fn url(&self, path: &str) -> String {
        format!("https://secure.test:{}{path}", self.port)
    }

    fn command(&self) -> Command {
        let mut command = command(self.home.path());
        command.current_dir(&self.home).env("HOST_FILE", "hosts");
        command
    }

    fn trusting(&self) -> Command {
        let mut command = self.command();
        command.args(["--ca-cert", "cert.pem"]);
        command
    }
}

async fn relay(listener: TcpListener, tls: TlsAcceptor, to: u16) -> std::io::Result<()> {
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let handshake = tls.accept(listener.accept().await?.0);
        tokio::spawn(async move {
            let mut outside = handshake.await?;
            let mut inside = TcpStream::connect(("127.0.0.1", to)).await?;
            tokio::io::copy_bidirectional(&mut outside, &mut inside).await
        });
    }
}

#[test]
fn a_self_signed_certificate_needs_ca_cert() {
    let web = Web::new(&[("/", "document.body.append('Welcome')")]);
    let https = Https::before(&web);

    let refused = run(https.command().args(["read", &https.url("/")])).exits(6);
    assert!(refused.stderr.contains("--ca-cert FILE"), "{refused:?}");

    let trusted = run(https.trusting().args(["read", &https.url("/")])).exits(0);
    assert!(trusted.stdout.contains("Welcome"), "{trusted:?}");

    // As Windows PowerShell's `>` saves it.
    let file = https.home.path().join("cert.pem");
    let pem = std::fs::read_to_string(&file)
        .unwrap()
        .replace('\n', "\r\n");
    let marked = format!("\u{feff}{pem}");
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(file, utf16).unwrap();
    run(https.trusting().args(["read", &https.url("/")])).exits(0);

    let other_host = https.url("/").replace("secure", "plain");
    let refused = run(https.trusting().args(["read", &other_host])).exits(6);
    assert!(refused.stderr.contains("another host"), "{refused:?}");
}

#[test]
fn a_secure_page_gets_nothing_over_plain_http() {
    let script = r#"
      const plain = (label) => `http://plain.test:${location.hash.slice(1)}/cookies/${label}`;
      await say("script", await add("script", { src: plain("script-sent") }));
      await say("fetch", await get(plain("fetch-sent")).catch(() => "refused"));
      await add("img", { src: plain("image-sent") });
      await add("iframe", { src: plain("frame-sent") });
      await add("iframe", { name: "inner", src: "/set" });
      document.querySelector("[name=inner]").onload = () => location = "http://localhost:" + location.hash.slice(1) + "/local";
      frames.inner.location = plain("frame-navigation-sent");"#;
    let local = "get(`http://plain.test:${location.port}/cookies/from-localhost`)";
    let web = Web::new(&[("/", script), ("/local", local)]);
    let https = Https::before(&web);
    let _browser = browse(
        &mut https.trusting(),
        &https.url(&format!("/#{}", web.site.port)),
    );
    web.expect(&[
        ("script", "refused"),
        ("fetch", "refused"),
        ("from-localhost", ""),
    ]);
}

#[test]
fn plain_http_neither_sees_nor_replaces_a_secure_cookie() {
    let secure = "await get('/set?1=secure%3D1;Secure');
        location = `http://secure.test:${location.hash.slice(1)}/plain`";
    let plain =
        "await get('/set?1=secure%3D2&2=forged%3D1;Secure&3=open%3D1'); get('/cookies/plain')";
    let web = Web::new(&[("/", secure), ("/plain", plain)]);
    let https = Https::before(&web);
    let _browser = browse(
        &mut https.trusting(),
        &https.url(&format!("/#{}", web.site.port)),
    );
    web.expect(&[("plain", "open")]);
}

#[test]
fn hsts_is_remembered() {
    let strict = get(async || ([(header::STRICT_TRANSPORT_SECURITY, "max-age=999")], "ok"));
    let pages = [("/", "document.body.append(location.protocol)")];
    let web = Web::with(Router::new().route("/strict", strict), &pages);
    let https = Https::before(&web);
    let read = |url: &str| run(https.trusting().args(["read", "--profile", "p", url])).exits(0);
    read(&https.url("/strict"));
    let page = read(&https.url("/").replace("https", "http"));
    assert!(page.stdout.contains("https:"), "{page:?}");
}
