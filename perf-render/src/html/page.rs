//! `--format html`: the whole report in one file that needs no network.

use std::io::Write;

use hists_core::Result;
use hists_core::model::Profile;
use hists_core::report::Report;

use super::page_data::PageData;
use super::{Markup, program};
use crate::options::Options;

/// The content security policy ensures that the page makes no network requests.
const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">"#;

pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    options: &Options,
) -> Result<()> {
    let page = PageData::of_report(profile, report, options)?;
    writeln!(out, "{HEAD}\n<title>{}</title>\n<style>", Markup(&page.title))?;
    program::write_style(out)?;
    writeln!(out, "</style>\n<body>\n<noscript>This report needs JavaScript.</noscript>")?;
    page.write(out)?;
    writeln!(out, "<script>")?;
    program::write_script(out)?;
    Ok(writeln!(out, "</script>\n</html>")?)
}
