//! trimtab-chat
