//! What is shipped: one tree of files, installed for the user, or packed as a tarball and a .deb.

use std::env::consts::ARCH;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::build::{BROWSER, PROGRAMS, Tree};
use crate::files::{self, Files};
use crate::shell::{Run, has_program};
use crate::{Project, licences, system};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const DESKTOP_ENTRY: &str = "share/applications/trimtab.desktop";
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/trimtab"),
    ("fish", "share/fish/vendor_completions.d/trimtab.fish"),
    ("zsh", "share/zsh/vendor-completions/_trimtab"),
];
const DESCRIPTION: &str = "web browser in which pages offer tools to AI agents
 Trimtab is a browser on the Servo engine with WebMCP built in. It has an agent
 in its sidebar, serves itself to outside agents over MCP, and lists, calls and
 checks a site's tools from the command line.";

/// Prints the path of each package.
pub fn package(project: &Project) -> Result<()> {
    let contents = contents(project)?;
    let output = project.root.join("target/package");
    fs::create_dir_all(&output)?;
    println!("{}", tarball(&contents, &output)?.display());
    if has_program("dpkg-shlibdeps") {
        println!("{}", deb(contents, &output)?.display());
    } else {
        eprintln!("note: no .deb was made, since dpkg-dev is not installed");
    }
    Ok(())
}

pub fn install(project: &Project, prefix: Option<PathBuf>) -> Result<()> {
    let prefix = match prefix {
        Some(prefix) => std::path::absolute(prefix)?,
        None => etcetera::home_dir()?.join(".local"),
    };
    let mut contents = contents(project)?;
    // The desktop's PATH may not have the prefix.
    let browser = prefix.join("bin").join(BROWSER.name);
    let entry = str::from_utf8(&contents[Path::new(DESKTOP_ENTRY)])?;
    let entry = entry.replace("Exec=trimtab", &format!("Exec={}", exec_word(&browser)));
    contents.insert(DESKTOP_ENTRY.into(), entry.into());
    let list = PathBuf::from("share/doc/trimtab/files");
    let paths = contents.keys().chain([&list]);
    let lines = String::from_iter(paths.map(|path| format!("{}\n", prefix.join(path).display())));
    contents.insert(list, lines.into());
    place(&contents, &prefix)?;
    println!("{}", browser.display());
    Ok(())
}

/// A path as one word of a desktop entry's command, where a backslash is escaped twice over.
fn exec_word(path: &Path) -> String {
    let escaped = path
        .to_string_lossy()
        .replace('\\', r"\\\\")
        .replace('%', "%%");
    let escape = |text: String, special| text.replace(special, &format!(r"\\{special}"));
    format!("\"{}\"", ['"', '`', '$'].into_iter().fold(escaped, escape))
}

/// Everything, by its path under a prefix.
fn contents(project: &Project) -> Result<Files> {
    let tree = Tree::prepare(project)?;
    let browser = tree.build_all()?;
    let scratch = tempfile::tempdir()?;
    let at = |path: &str| scratch.path().join(path);
    for folder in ["bin", "share/man/man1"] {
        fs::create_dir_all(at(folder))?;
    }
    for name in PROGRAMS.iter().map(|program| program.file_name()) {
        let mut strip = Command::new("strip");
        strip
            .arg("-o")
            .arg(at("bin").join(&name))
            .arg(browser.with_file_name(name))
            .run()?;
    }
    Command::new(&browser)
        .arg("manual")
        .arg(at("share/man/man1"))
        .run()?;
    Command::new("gzip")
        .arg("-9nr")
        .arg(at("share/man/man1"))
        .run()?;
    for (shell, path) in COMPLETIONS {
        files::write(
            &at(path),
            Command::new(&browser).args(["completions", shell]).text()?,
        )?;
    }
    for (source, path) in [
        ("resources/package/trimtab.desktop", DESKTOP_ENTRY),
        (
            "resources/package/trimtab.svg",
            "share/icons/hicolor/scalable/apps/trimtab.svg",
        ),
        ("LICENSE", "share/doc/trimtab/copyright"),
    ] {
        files::write(&at(path), fs::read(project.root.join(source))?)?;
    }
    let third_party = licences::collect(&tree, &project.root)?;
    files::write(
        &at("share/doc/trimtab/third-party-licences.txt"),
        third_party,
    )?;
    files::read(scratch.path())
}

/// Each file is renamed into place, so a browser that is running keeps its old one.
fn place(contents: &Files, prefix: &Path) -> Result<()> {
    for (path, bytes) in contents {
        let mode = if path.starts_with("bin") {
            0o755
        } else {
            0o644
        };
        let (path, new) = (
            prefix.join(path),
            prefix.join(path).with_added_extension("new"),
        );
        files::write(&new, bytes)?;
        fs::set_permissions(&new, fs::Permissions::from_mode(mode))?;
        fs::rename(new, &path).with_context(|| format!("cannot replace {}", path.display()))?;
    }
    Ok(())
}

fn tarball(contents: &Files, output: &Path) -> Result<PathBuf> {
    let name = format!("trimtab-{VERSION}-linux-{ARCH}");
    let (scratch, archive) = (tempfile::tempdir()?, output.join(format!("{name}.tar.gz")));
    place(contents, &scratch.path().join(&name))?;
    let mut tar = Command::new("tar");
    tar.args([
        "--create",
        "--use-compress-program=gzip -1",
        "--owner=0",
        "--group=0",
    ]);
    tar.args(["--mode=go=rX", "--file"])
        .arg(&archive)
        .arg(name)
        .current_dir(&scratch)
        .run()?;
    Ok(archive)
}

fn deb(contents: Files, output: &Path) -> Result<PathBuf> {
    let scratch = tempfile::tempdir()?;
    let root = scratch.path().join("root");
    place(&contents, &root.join("usr"))?;

    // dpkg-shlibdeps insists on being in a source package.
    files::write(&scratch.path().join("debian/control"), "")?;
    fs::create_dir(root.join("DEBIAN"))?;
    let binaries = PROGRAMS
        .iter()
        .map(|program| root.join("usr/bin").join(program.file_name()));
    let mut libraries = Command::new("dpkg-shlibdeps");
    let linked = libraries
        .arg("-O")
        .args(binaries)
        .current_dir(&scratch)
        .text()?;
    let linked = linked.trim().trim_start_matches("shlibs:Depends=");
    let loaded = system::TO_RUN.join(", ");
    let architecture = Command::new("dpkg").arg("--print-architecture").text()?;
    let architecture = architecture.trim();
    let kilobytes = contents.values().map(Vec::len).sum::<usize>() / 1024;
    let control = format!(
        "Package: trimtab\nVersion: {VERSION}\nArchitecture: {architecture}\n\
         Maintainer: The Trimtab project\nInstalled-Size: {kilobytes}\n\
         Depends: {linked}, {loaded}\nRecommends: fonts-noto-cjk, fonts-noto-color-emoji\n\
         Provides: www-browser\nSection: web\nPriority: optional\nDescription: {DESCRIPTION}\n"
    );
    files::write(&root.join("DEBIAN/control"), control)?;
    Command::new("chmod")
        .args(["-R", "go=rX"])
        .arg(&root)
        .run()?;

    let archive = output.join(format!("trimtab_{VERSION}_{architecture}.deb"));
    let mut pack = Command::new("dpkg-deb");
    pack.args(["--root-owner-group", "-Zzstd", "-z3", "--build"])
        .arg(root)
        .arg(&archive)
        .text()?;
    Ok(archive)
}

#[test]
fn a_path_is_one_word_of_a_desktop_entry() {
    assert_eq!(exec_word(Path::new("/a b/$5%")), r#""/a b/\\$5%%""#);
}
