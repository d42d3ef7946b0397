//! perf's configuration files, `/etc/perfconfig` and `~/.perfconfig`.
//!
//! They are written as git's are:
//!
//! ```text
//! [report]
//!     children = false      # the setting `report.children`
//!     sort_order = "sym,dso"
//! ```
//!
//! A setting stands for an option that the user has not given. Each stage fills in its own options
//! from the settings, so that a plain pipeline and `perf-hists` agree.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::model::Meta;
use crate::preset::Preset;
use crate::{Error, Result};

/// The variable that names the only file to read. `/dev/null` turns all settings off.
pub const VARIABLE: &str = "PERF_CONFIG";

/// The command of perf whose settings apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// `perf report`.
    Report,
    /// `perf diff`.
    Diff,
    /// `perf top`.
    Top,
    /// A command without such settings, such as `perf script`.
    Other,
}

impl Purpose {
    /// The purpose that the earlier stages have given a stream.
    pub fn of(meta: &Meta) -> Self {
        let views = [Preset::BranchHistory, Preset::Blocks, Preset::CacheLines];
        match (meta.sides.is_empty(), meta.live) {
            (false, _) => Self::Diff,
            _ if views.iter().any(|view| view.is_set(meta)) => Self::Other,
            (_, true) => Self::Top,
            _ => Self::Report,
        }
    }
}

/// The settings by name, each with its value and with the file and line that gave it.
#[derive(Clone, Debug, Default)]
pub struct PerfConfig(BTreeMap<String, (String, String)>);

impl PerfConfig {
    /// Reads the files that perf would read. One that cannot be read counts as empty.
    pub fn load() -> Result<Self> {
        let mut config = Self::default();
        for path in files() {
            if let Ok(bytes) = fs::read(&path) {
                config.add(&String::from_utf8_lossy(&bytes), &path)?;
            }
        }
        Ok(config)
    }

    /// Whether no file has any setting.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value of a setting such as `report.sort_order`.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|(value, _)| value.as_str())
    }

    /// The value as `parse` reads it. An error names the file and the line.
    pub fn parsed<T, Cause: Display>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> std::result::Result<T, Cause>,
    ) -> Result<Option<T>> {
        let Some((value, place)) = self.0.get(name) else { return Ok(None) };
        let invalid = |cause| Error::usage(format!("{name} = {value}: {cause}")).at(place);
        parse(value).map(Some).map_err(invalid)
    }

    /// Whether a setting is there, and is true or false as `expected`.
    pub fn is(&self, name: &str, expected: bool) -> Result<bool> {
        let truth = |text: &str| match text.to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" | "" => Ok(false),
            other => other.parse().map(|number: i64| number != 0).or(Err("write true or false")),
        };
        Ok(self.parsed(name, truth)? == Some(expected))
    }

    fn add(&mut self, text: &str, path: &Path) -> Result<()> {
        let (mut section, mut lines) =
            (String::new(), text.trim_start_matches('\u{feff}').lines().zip(1..));
        while let Some((line, number)) = lines.next() {
            let (mut line, place) =
                (line.trim().to_owned(), format!("{}:{number}", path.display()));
            while line.ends_with('\\')
                && !line.starts_with(['#', ';'])
                && let Some((more, _)) = lines.next()
            {
                line.pop();
                line.push_str(more.trim());
            }
            let mut rest = line.as_str();
            if let Some(heading) = rest.strip_prefix('[') {
                let unclosed = || Error::usage("the section's name lacks its `]`").at(&place);
                let name;
                (name, rest) = heading.split_once(']').ok_or_else(unclosed)?;
                section = name.trim().to_lowercase();
            }
            let setting = without_comment(rest);
            // A name without a value is true.
            let (name, value) = setting.split_once('=').unwrap_or((&setting, "true"));
            if !name.trim().is_empty() {
                let name = format!("{section}.{}", name.trim().to_lowercase());
                self.0.insert(name, (value.trim().to_owned(), place));
            }
        }
        Ok(())
    }
}

/// `line` up to its comment, and without quotes. Within quotes, `#` and `;` start no comment.
fn without_comment(line: &str) -> String {
    let mut is_quoted = false;
    let kept = line.chars().take_while(|&letter| {
        is_quoted ^= letter == '"';
        is_quoted || !matches!(letter, '#' | ';')
    });
    kept.filter(|&letter| letter != '"').collect()
}

/// The files to read. A later one overrides an earlier one.
fn files() -> Vec<PathBuf> {
    if let Some(only) = env::var_os(VARIABLE) {
        return vec![only.into()];
    }
    let is_on = |off_switch| env::var_os(off_switch).is_none_or(|it| it.is_empty() || it == "0");
    // As in perf, another user's file does not count, as when `sudo` has kept `HOME`.
    let owner = |path: &Path| fs::metadata(path).map(|found| found.uid()).ok();
    let is_own = |path: &PathBuf| [Some(0), owner("/proc/self".as_ref())].contains(&owner(path));
    let system = is_on("PERF_CONFIG_NOSYSTEM").then(|| "/etc/perfconfig".into());
    let home = env::home_dir().filter(|_| is_on("PERF_CONFIG_NOGLOBAL"));
    system.into_iter().chain(home.map(|home| home.join(".perfconfig")).filter(is_own)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_as_users_write_it() {
        let text = "\u{feff}# mine\r\n[Report] children = off ; why\r\n\tsort_order = \"sym,\\\r\n dso\" # so\r\n\
                    [annotate]\r\nshow_nr_samples\r\n[call-graph]\r\norder=\r\n";
        let mut config = PerfConfig::default();
        config.add(text, "file".as_ref()).unwrap();
        assert_eq!(config.text("report.sort_order"), Some("sym,dso"));
        assert!(config.is("report.children", false).unwrap());
        assert!(config.is("annotate.show_nr_samples", true).unwrap());
        let error = config.is("report.sort_order", true).unwrap_err().to_string();
        assert_eq!(error, "file:3: report.sort_order = sym,dso: write true or false");
    }
}
