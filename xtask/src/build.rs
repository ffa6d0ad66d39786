//! Building the programs. The checkout is first mirrored, by content, to one fixed place. Cargo
//! goes by paths and dates, so that is what lets any clone reuse the last build of the engine.

use std::env;
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell::{Run, cargo};
use crate::{Project, files, fork, hot, system};

const LLVM: &str = "/usr/lib/llvm-19";

/// A workspace of its own, with one binary.
#[derive(Clone, Copy)]
pub struct Program {
    pub name: &'static str,
    pub folder: &'static str,
    /// In the cache.
    target: &'static str,
    /// Ends the name of another build of the same program.
    suffix: &'static str,
    variables: &'static [(&'static str, &'static str)],
}

pub const BROWSER: Program = Program {
    name: "trimtab",
    folder: "browser",
    target: "target",
    suffix: "",
    variables: &[],
};

pub const MODEL: Program = Program {
    name: "trimtab-model",
    folder: "components/model",
    target: "model-target",
    suffix: "",
    variables: &[],
};

/// llama.cpp fixes its vector instructions when it is compiled, so the browser chooses between two builds.
const MODEL_AVX512: Program = Program {
    target: "model-avx512-target",
    suffix: "-avx512",
    variables: &[
        ("GGML_AVX512", "ON"),
        ("GGML_AVX512_VNNI", "ON"),
        // Its VNNI kernels take only weights that have not been repacked.
        ("GGML_CPU_REPACK", "OFF"),
    ],
    ..MODEL
};

/// What is installed, side by side.
pub const PROGRAMS: &[Program] = match cfg!(target_arch = "x86_64") {
    true => &[BROWSER, MODEL, MODEL_AVX512],
    false => &[BROWSER, MODEL],
};

impl Program {
    pub fn file_name(self) -> String {
        [self.name, self.suffix].concat()
    }
}

/// Builds the programs into the checkout's `target`, and returns the browser's path.
pub fn build(project: &Project) -> Result<PathBuf> {
    Tree::prepare(project)?.build_all()
}

/// The mirror, which is this process's alone until it is dropped.
pub struct Tree<'a> {
    project: &'a Project,
    folder: PathBuf,
    _lock: File,
}

impl<'a> Tree<'a> {
    pub fn prepare(project: &'a Project) -> Result<Self> {
        system::ensure(&[system::TO_BUILD, system::TO_RUN].concat())?;
        let lock = lock(&project.cache)?;
        let mut engine = fork::unpack(project)?;
        engine.extend(fork::additions(project)?);
        let mut all = files::read_except(&project.root, &[fork::ENGINE, "tests"])?;
        all.extend(files::under(fork::ENGINE, engine));
        let folder = project.cache.join("tree");
        files::mirror(&all, &folder)?;
        Ok(Self {
            project,
            folder,
            _lock: lock,
        })
    }

    /// Returns the browser's path. The model's program is beside it.
    pub fn build_all(&self) -> Result<PathBuf> {
        if !self.output(BROWSER).exists() {
            eprintln!("The first build compiles the whole engine: an hour on two cores.");
        }
        let built = PROGRAMS.iter().map(|&program| self.build(program));
        Ok(built.collect::<Result<Vec<_>>>()?.swap_remove(0))
    }

    pub fn lint(&self, program: Program) -> Result<()> {
        self.run(
            program,
            &["clippy", "--release", "--", "--deny", "warnings"],
        )
    }

    fn build(&self, program: Program) -> Result<PathBuf> {
        let compile = || self.run(program, &["build", "--release", "--keep-going"]);
        compile()?;
        if program.name == BROWSER.name {
            // Symbols' full names are known only from a linked binary, so it may be linked twice.
            if hot::update_order(self.project, &self.output(program), &self.link_order())? {
                compile()?;
            }
            embed_self_hosted_code(&self.output(program))?;
        }
        let target = self.project.root.join("target");
        let (built, placed) = (self.output(program), target.join(program.file_name()));
        fs::create_dir_all(target)?;
        let _ = fs::remove_file(&placed);
        fs::hard_link(&built, &placed).or_else(|_| fs::copy(&built, &placed).map(drop))?;
        Ok(placed)
    }

    fn link_order(&self) -> PathBuf {
        self.project.cache.join(BROWSER.target).join("link-order")
    }

    fn output(&self, program: Program) -> PathBuf {
        let target = self.project.cache.join(program.target);
        target.join("release").join(program.name)
    }

    /// Runs Cargo, and carries any change to the lock file back to the checkout.
    pub fn run(&self, program: Program, arguments: &[&str]) -> Result<()> {
        let lock_file = Path::new(program.folder).join("Cargo.lock");
        let before = fs::read(self.folder.join(&lock_file))?;
        let result = self.cargo(program).args(arguments).run();
        let after = fs::read(self.folder.join(&lock_file))?;
        if after != before {
            files::write(&self.project.root.join(lock_file), after)?;
        }
        result
    }

    /// A change to any of these variables compiles SpiderMonkey again.
    pub fn cargo(&self, program: Program) -> Command {
        let mut cargo = cargo(&self.folder.join(program.folder));
        cargo.env("CARGO_TARGET_DIR", self.project.cache.join(program.target));
        cargo.envs(program.variables.iter().copied());
        cargo.env("TRIMTAB_LINK_ORDER", self.link_order());
        // The default is to download a binary from outside the registry.
        cargo.env("MOZJS_FROM_SOURCE", "1");
        if Path::new(LLVM).exists() {
            cargo.env("LIBCLANG_PATH", format!("{LLVM}/lib"));
            // llama.cpp keeps the system's compiler, whose OpenMP it links.
            if program.name == BROWSER.name {
                let path = env::var("PATH").unwrap_or_default();
                cargo.env("PATH", format!("{LLVM}/bin:{path}"));
                cargo.envs(["CC", "HOST_CC"].map(|name| (name, "clang-19")));
                cargo.envs(["CXX", "HOST_CXX"].map(|name| (name, "clang++-19")));
            }
        }
        cargo
    }
}

/// Fills the slot that `browser/src/self_hosted.rs` describes.
fn embed_self_hosted_code(binary: &Path) -> Result<()> {
    const MARKER: &[u8] = b"trimtab self-hosted slot";
    let output = Command::new(binary).arg("--self-hosted-code").output()?;
    ensure!(
        output.status.success(),
        "the binary does not run: {output:?}"
    );
    if output.stdout.is_empty() {
        return Ok(());
    }
    let marker = memchr::memmem::find(&fs::read(binary)?, MARKER);
    let slot = marker.context("the binary has no slot")? + MARKER.len();
    let length = (output.stdout.len() as u64).to_ne_bytes();
    let file = File::options().write(true).open(binary)?;
    Ok(file.write_all_at(&[&length, &output.stdout[..]].concat(), slot as u64)?)
}

fn lock(cache: &Path) -> Result<File> {
    fs::create_dir_all(cache)?;
    let file = File::create(cache.join("lock"))?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        eprintln!("Waiting for another build");
        file.lock()?;
    }
    Ok(file)
}
