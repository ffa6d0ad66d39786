//! What makes Trimtab safe to sign in to: cookies, local files, certificates and the sandbox.

mod connections;
mod cookies;
mod files;
mod https;
mod sandbox;
mod web;
mod window;
