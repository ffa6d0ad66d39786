//! trimtab-profile
