//! trimtab-ui
