//! What makes Trimtab safe to sign in to: cookies, local files, certificates and the sandbox.

mod cookies;
mod errors;
mod files;
mod https;
mod sandbox;
mod web;
