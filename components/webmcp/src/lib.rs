//! trimtab-webmcp
