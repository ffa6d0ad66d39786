//! trimtab-mcp
