//! What the user has allowed for good: tools for agents, and permissions for sites.

use jiff::Timestamp;

use crate::{Profile, Result, now, timestamp};

/// The user's "always" for one definition of a tool.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Approval {
    pub origin: String,
    pub tool: String,
    pub fingerprint: String,
    pub granted: Timestamp,
}

/// The user's answer to a site that asked for, say, `notifications`.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct SitePermission {
    pub origin: String,
    pub permission: String,
    pub allowed: bool,
}

impl Profile {
    /// Remembers an approval, in place of any for another definition of the tool.
    pub fn approve(&self, origin: &str, tool: &str, fingerprint: &str) -> Result<()> {
        let sql = "REPLACE INTO approvals VALUES (?, ?, ?, ?)";
        self.execute(sql, (origin, tool, fingerprint, now()))
    }

    pub fn is_approved(&self, origin: &str, tool: &str, fingerprint: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM approvals WHERE origin = ? AND tool = ? AND fingerprint = ?";
        let rows = self.query(sql, (origin, tool, fingerprint), |_| Ok(()))?;
        Ok(!rows.is_empty())
    }

    /// Sorted by origin, then tool.
    pub fn approvals(&self) -> Result<Vec<Approval>> {
        let sql = "SELECT origin, tool, fingerprint, granted FROM approvals ORDER BY origin, tool";
        self.query(sql, [], |row| {
            Ok(Approval {
                origin: row.get(0)?,
                tool: row.get(1)?,
                fingerprint: row.get(2)?,
                granted: timestamp(row.get(3)?),
            })
        })
    }

    pub fn revoke(&self, origin: &str, tool: &str) -> Result<()> {
        let sql = "DELETE FROM approvals WHERE origin = ? AND tool = ?";
        self.execute(sql, (origin, tool))
    }

    /// `None` if the user has not said.
    pub fn site_permission(&self, origin: &str, permission: &str) -> Result<Option<bool>> {
        let sql = "SELECT allowed FROM site_permissions WHERE origin = ? AND permission = ?";
        let mut rows = self.query(sql, (origin, permission), |row| row.get(0))?;
        Ok(rows.pop())
    }

    pub fn set_site_permission(&self, origin: &str, permission: &str, allowed: bool) -> Result<()> {
        let sql = "REPLACE INTO site_permissions VALUES (?, ?, ?)";
        self.execute(sql, (origin, permission, allowed))
    }

    pub fn forget_site_permission(&self, origin: &str, permission: &str) -> Result<()> {
        let sql = "DELETE FROM site_permissions WHERE origin = ? AND permission = ?";
        self.execute(sql, (origin, permission))
    }

    /// Sorted by origin, then permission.
    pub fn site_permissions(&self) -> Result<Vec<SitePermission>> {
        let sql = "SELECT origin, permission, allowed FROM site_permissions ORDER BY 1, 2";
        self.query(sql, [], |row| {
            Ok(SitePermission {
                origin: row.get(0)?,
                permission: row.get(1)?,
                allowed: row.get(2)?,
            })
        })
    }
}
