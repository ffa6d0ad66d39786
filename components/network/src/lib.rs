//! Files that come from the network or feed it: downloads, and cookie files. Knows nothing of Servo.

pub mod cookie_file;
mod downloads;
mod file_name;

pub use crate::downloads::{Download, DownloadId, Downloads, State};
pub use crate::file_name::Offer;
