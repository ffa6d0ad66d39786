//! trimtab-lab
