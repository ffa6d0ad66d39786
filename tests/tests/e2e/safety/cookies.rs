use std::fs;
use std::os::unix::fs::PermissionsExt;

use tempfile::tempdir;
use trimtab_tests::{command, run};

use super::web::{Web, browse};

/// Sets one cookie of each kind, with `prefix` before their names.
const SET: &str = r#"
  const kinds = (prefix) => [`strict=1;SameSite=Strict`, `lax=1;SameSite=Lax`, `default=1`,
    `none=1;SameSite=None;Secure`].map((cookie) => `${prefix}${cookie};Path=/;Domain=a.localhost`);
  const setter = (prefix) => at("a", `/set?${new URLSearchParams({ ...kinds(prefix) })}`);
"#;
const ALL: &str = "default lax none strict";

fn sign_in_then(url: &str) -> String {
    format!("{SET} await get(setter('')); location = {url};")
}

fn check(web: &Web, expected: &[(&str, &str)]) {
    let home = tempdir().unwrap();
    let _browser = browse(&mut command(home.path()), &web.at("a", "/"));
    web.expect(expected);
}

#[test]
fn another_sites_requests_carry_only_samesite_none() {
    let requests = r#"
      const url = (label) => at("a", `/cookies/${location.hostname[0]}-${label}`);
      await get(url("fetch"));
      await get(`/set?next=${url("redirect")}`);
      await add("img", { src: url("image") });
      await add("iframe", { src: url("frame") });
      new Worker(URL.createObjectURL(new Blob(
        [`fetch("${url("worker")}", { mode: "no-cors", credentials: "include" }).then(() => postMessage(0))`],
      ))).onmessage = () => {
        navigator.sendBeacon(url("beacon"));
        new WebSocket(url("socket").replace("http", "ws")).onclose = () => {
          if (location.hostname != "b.localhost") location = at("b", "/requests");
        };
      };"#;
    let start = sign_in_then("at('www.a', '/requests')");
    let web = Web::new(&[("/", &start), ("/requests", requests)]);
    let kinds = [
        "fetch", "redirect", "image", "frame", "worker", "beacon", "socket",
    ];
    let labels = kinds.map(|kind| [format!("w-{kind}"), format!("b-{kind}")]);
    let expected = labels
        .iter()
        .flat_map(|[own, other]| [(&**own, ALL), (&**other, "none")]);
    check(&web, &Vec::from_iter(expected));
}

#[test]
fn a_navigation_from_another_site_carries_lax_cookies_unless_it_posts() {
    let post = |label: &str, next: &str| {
        format!(
            "add('form', {{ method: 'post', action: at('a', `/cookies/{label}?next=${{{next}}}`) }});
             document.forms[0].submit();"
        )
    };
    let web = Web::new(&[
        ("/", &sign_in_then("'/own-post'")),
        ("/own-post", &post("own-post", "at('b', '/link')")),
        (
            "/link",
            "location = at('a', `/cookies/link?next=${at('b', '/post')}`)",
        ),
        ("/post", &post("post", "at('b', '/bounce')")),
        (
            "/bounce",
            "location = `/set?next=${at('a', '/cookies/bounce?next=/end')}`",
        ),
        (
            "/end",
            "await say('script', names()); get('/cookies/after')",
        ),
    ]);
    check(
        &web,
        &[
            ("own-post", ALL),
            ("link", "default lax none"),
            ("post", "none"),
            ("bounce", "default lax none"),
            ("script", ALL),
            ("after", ALL),
        ],
    );
}

#[test]
fn a_frame_in_another_site_reads_and_sets_only_samesite_none() {
    let framed = format!(
        "{SET} await say('script', names());
         await get('/cookies/fetch');
         await add('iframe', {{ src: '/cookies/inner-frame' }});
         await get(setter('header-'));
         for (const cookie of kinds('script-')) document.cookie = cookie;
         await get('/set');
         parent.postMessage(0, '*');"
    );
    let web = Web::new(&[
        ("/", &sign_in_then("at('b', '/outer')")),
        (
            "/outer",
            "onmessage = () => location = at('a', '/end'); add('iframe', { src: at('a', '/framed') })",
        ),
        ("/framed", &framed),
        ("/end", "say('end', names())"),
    ]);
    check(
        &web,
        &[
            ("script", "none"),
            ("fetch", "none"),
            ("inner-frame", "none"),
            ("end", "default header-none lax none script-none strict"),
        ],
    );
}

#[test]
fn attributes_and_prefixes_are_enforced() {
    let web = Web::new(&[(
        "/",
        r#"await get(`/set?${new URLSearchParams({ ...[
             "hidden=server; HttpOnly", "secure=1; Secure", "__Host-ok=1; Secure; Path=/",
             "__Secure-bad=1", "__Host-bad=1; Secure; Path=/; Domain=a.localhost",
             "insecure-none=1; SameSite=None", "foreign=1; Domain=b.localhost",
             "suffix=1; Domain=localhost", `huge=${"x".repeat(4096)}`, "expired=1; Max-Age=0",
           ] })}`);
           document.cookie = "hidden=script";
           document.cookie = "scripted=1; HttpOnly";
           await say("script", names());
           get("/cookies/request");"#,
    )]);
    check(
        &web,
        &[
            ("script", "__Host-ok secure"),
            ("request", "__Host-ok hidden secure"),
        ],
    );
}

#[test]
fn a_sign_in_survives_being_killed() {
    let web = Web::new(&[(
        "/",
        "await get('/set?1=session%3D1;HttpOnly;SameSite=Strict&2=gone%3D1&3=lasting%3D1;Max-Age=999');
         document.cookie = 'gone=; Max-Age=0';
         document.cookie = 'script=1';
         get('/cookies/before');",
    )]);
    let home = tempdir().unwrap();
    let profile = home.path().join("profile");
    let start = |path| {
        let url = web.at("a", path);
        let mut command = command(home.path());
        browse(
            command
                .arg("--profile")
                .arg(&profile)
                .args(["--allow", &web.at("a", "")]),
            &url,
        )
    };
    for (path, label) in [("/", "before"), ("/cookies/after", "after")] {
        let _killed = start(path);
        web.expect(&[(label, "lasting script session")]);
    }
    let mode = fs::metadata(profile.join("engine/sites.sqlite"))
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn a_damaged_cookie_store_is_kept_aside() {
    let web = Web::new(&[]);
    let home = tempdir().unwrap();
    let engine = home.path().join("profile/engine");
    fs::create_dir_all(&engine).unwrap();
    let damage = "not a database ".repeat(100);
    fs::write(engine.join("sites.sqlite"), &damage).unwrap();
    let read = |path| {
        let mut command = command(home.path());
        command
            .current_dir(&home)
            .args(["read", "--profile", "profile"]);
        run(command.arg(web.at("a", path))).exits(0)
    };

    assert!(read("/set?1=new%3D1").stderr.contains("damaged"));
    read("/cookies/after");
    web.expect(&[("after", "new")]);
    let mut files = fs::read_dir(engine)
        .unwrap()
        .map(|file| file.unwrap().path());
    assert!(files.any(|file| fs::read(file).is_ok_and(|bytes| bytes == damage.as_bytes())));
}

#[test]
fn a_cookie_file_signs_in() {
    let web = Web::new(&[("/", "say('script', names())")]);
    let home = tempdir().unwrap();
    let file = home.path().join("my cookies.txt");
    let lines = "\u{feff}# Netscape HTTP Cookie File\r\n\
        #HttpOnly_.a.localhost\tTRUE\t/\tFALSE\t0\thidden\t1\r\n\
        www.a.localhost\tFALSE\t/\tFALSE\t4102444800\tshown\t1\r\n\
        a.localhost\tFALSE\t/\tFALSE\t0\tother-host\t1\r\n";
    fs::write(&file, lines).unwrap();
    let url = web.at("www.a", "/cookies/request?next=/");
    let _browser = browse(command(home.path()).arg("--cookies").arg(&file), &url);
    web.expect(&[("request", "hidden shown"), ("script", "shown")]);

    fs::write(&file, format!("{lines}name=value\n")).unwrap();
    let refused = run(command(home.path())
        .args(["read", &url, "--cookies"])
        .arg(&file))
    .exits(2);
    assert!(
        refused.stderr.contains("my cookies.txt, line 5"),
        "{refused:?}"
    );
}
