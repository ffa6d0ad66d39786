//! The options that every command takes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};
use trimtab_agent::gate::{Allow, Caller};
use trimtab_agent::session;
use trimtab_network::cookie_file::{self, Cookie};
use trimtab_profile::Profile;
use url::{Origin, Url};

use crate::{EngineOptions, Failure, input};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Shared options")]
pub struct Shared {
    /// Print one JSON value on standard output, and nothing else there
    #[arg(long, global = true)]
    pub json: bool,

    /// How long a call, or a page's load, may take
    #[arg(long, global = true, value_name = "SECONDS", default_value = "120")]
    #[arg(value_parser = input::seconds, allow_negative_numbers = true)]
    pub timeout: Duration,

    /// The agent's model, such as openai:NAME, anthropic:NAME, ollama:NAME or local:PATH
    #[arg(
        long,
        global = true,
        value_name = "PROVIDER:NAME",
        env = "TRIMTAB_MODEL"
    )]
    pub model: Option<String>,

    /// Where the model is served, if not at its provider's own address
    #[arg(long, global = true, value_name = "URL", value_parser = base_url)]
    pub base_url: Option<Url>,

    /// Approve an origin in advance, or one of its tools; repeatable
    #[arg(long, global = true, value_name = "ORIGIN[#TOOL]")]
    pub allow: Vec<Allow>,

    /// Hide WebMCP from pages
    #[arg(long, global = true)]
    pub no_webmcp: bool,

    /// Keep cookies, approvals and the audit log in this folder
    #[arg(long, global = true, value_name = "DIR")]
    pub profile: Option<PathBuf>,

    /// Start with the cookies of this file, in Netscape format
    #[arg(long, global = true, value_name = "FILE")]
    pub cookies: Option<PathBuf>,

    /// Trust the certificates of this PEM file
    #[arg(long, global = true, value_name = "FILE")]
    #[arg(value_parser = PathBufValueParser::new().try_map(Certificates::read))]
    pub ca_cert: Option<Certificates>,
}

/// A PEM file, read once.
#[derive(Clone, Debug)]
pub struct Certificates {
    path: PathBuf,
    pem: String,
}

impl Certificates {
    fn read(path: PathBuf) -> Result<Self, String> {
        let pem = input::text_file(&path).map_err(|failure| failure.message)?;
        match pem.contains("-----BEGIN CERTIFICATE-----") {
            true => Ok(Self { path, pem }),
            false => Err("it holds no PEM certificate".into()),
        }
    }
}

impl Shared {
    /// The profile that `--profile` names, or a throwaway one.
    pub fn open_profile(&self) -> Result<Profile, Failure> {
        match &self.profile {
            Some(folder) => Ok(Profile::open(folder)?),
            None => Ok(Profile::throwaway()),
        }
    }

    /// The folder that `--profile` names, or the user's.
    pub fn profile_folder(&self) -> Result<PathBuf, Failure> {
        let given = self.profile.clone();
        Ok(given.map_or_else(trimtab_profile::user_folder, Ok)?)
    }

    pub fn engine_options(&self, profile: &Profile) -> Result<EngineOptions, Failure> {
        Ok(EngineOptions {
            webmcp: !self.no_webmcp,
            data_dir: profile.engine_folder(),
            cookies: self.cookies.as_deref().map_or(Ok(Vec::new()), cookies)?,
            ca_cert: self.pem(),
            public_only: false,
            allowed: self.allow.iter().filter_map(origin).collect(),
            webdriver: None,
        })
    }

    fn pem(&self) -> Option<String> {
        Some(self.ca_cert.as_ref()?.pem.clone())
    }

    /// The arguments that give another run of Trimtab the same cookies and certificates.
    pub fn network_arguments(&self) -> Vec<OsString> {
        let files = [
            ("--cookies=", self.cookies.as_ref()),
            ("--ca-cert=", self.ca_cert.as_ref().map(|it| &it.path)),
        ];
        let given = |(option, path): (&str, Option<&PathBuf>)| Some(file_argument(option, path?));
        files.into_iter().filter_map(given).collect()
    }

    /// Options for a session with nobody to ask.
    pub fn session_options(&self, caller: Caller, profile: &Profile) -> session::Options {
        session::Options {
            allow: self.allow.clone(),
            timeout: self.timeout,
            profile: Some(profile.clone()),
            ca_cert: self.pem(),
            ..session::Options::new(caller)
        }
    }
}

/// One word, so that a path which starts with a dash is no option.
pub fn file_argument(option: &str, path: &Path) -> OsString {
    OsString::from_iter([option.as_ref(), path.as_os_str()])
}

fn cookies(path: &Path) -> Result<Vec<Cookie>, Failure> {
    cookie_file::parse(&input::text_file(path)?, jiff::Timestamp::now().as_second())
        .map_err(|error| Failure::usage(format!("{}, {error}", path.display())))
}

fn origin(allow: &Allow) -> Option<Origin> {
    Some(Url::parse(&allow.source.to_string()).ok()?.origin())
}

fn base_url(typed: &str) -> Result<Url, String> {
    let url = trimtab_agent::address::parse(typed).map_err(|error| error.to_string())?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        _ => Err("expected an http or https URL".into()),
    }
}
