-- Times are microseconds since 1970. `folded` is the URL and title in lower case, for suggestions.
CREATE TABLE settings (name TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT;
CREATE TABLE approvals (
    origin TEXT NOT NULL,
    tool TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    granted INTEGER NOT NULL,
    PRIMARY KEY (origin, tool)
) STRICT;
CREATE TABLE site_permissions (
    origin TEXT NOT NULL,
    permission TEXT NOT NULL,
    allowed INTEGER NOT NULL,
    PRIMARY KEY (origin, permission)
) STRICT;
CREATE TABLE history (
    url TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    folded TEXT NOT NULL,
    visits INTEGER NOT NULL,
    visited INTEGER NOT NULL
) STRICT;
CREATE INDEX history_by_time ON history (visited);
CREATE TABLE bookmarks (
    url TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    folded TEXT NOT NULL,
    added INTEGER NOT NULL
) STRICT;
CREATE TABLE tabs (
    position INTEGER PRIMARY KEY,
    url TEXT NOT NULL,
    title TEXT NOT NULL,
    active INTEGER NOT NULL,
    conversation INTEGER
) STRICT;
CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    updated INTEGER NOT NULL,
    json TEXT NOT NULL
) STRICT;
