//! Opens a URL: a file under `file://`, or else an HTTP request with its redirects.
//!
//! Redirects are followed here and not by the HTTP library, because any header from
//! `DEBUGINFOD_HEADERS_FILE` may hold a token. Those headers, and a password in the server's URL,
//! go to the server that the user named and to no other.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;
use std::{env, fs};

use hists_core::{Error, Result};
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use super::failure::Failure;
use super::proxy;
use crate::Reason;
use crate::files::Place;

const MAX_REDIRECTS: usize = 10;

/// The content of a response or a local file, which has not been read yet.
pub struct Body {
    /// The size in bytes, or zero if the server does not announce it.
    pub length: u64,
    pub reader: Box<dyn Read>,
}

/// An HTTP client, with the headers that the user's own server is to get.
#[derive(Clone)]
pub struct Requester {
    agent: Agent,
    headers: Vec<(String, String)>,
}

impl Requester {
    pub fn new(connect_limit: Option<Duration>) -> Result<Self> {
        #[allow(deprecated, reason = "ring lacks post-quantum keys, but aws-lc is a long C build")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider.into());
        let agent = Agent::config_builder()
            .tls_config(tls.build())
            .timeout_connect(connect_limit)
            .max_redirects(0)
            .user_agent(concat!("perf-hists/", env!("CARGO_PKG_VERSION")));
        Ok(Self { agent: agent.build().into(), headers: headers()? })
    }

    pub fn open(&self, url: &str) -> Result<Body, Failure> {
        if let Some(path) = url.strip_prefix("file://") {
            return open_file(path.strip_prefix("localhost").unwrap_or(path));
        }
        let server: Uri = url.parse().map_err(|_| Failure::Down("its URL is malformed".into()))?;
        let mut target = server.clone();
        for _ in 0..=MAX_REDIRECTS {
            let proxy =
                proxy::for_url(&target, |name| env::var(name).ok()).map_err(Failure::Down)?;
            let is_trusted = is_same_server(&server, &target);
            let url =
                if is_trusted { with_credentials_of(&server, &target) } else { target.to_string() };
            let mut request = self.agent.get(url).config().proxy(proxy).build();
            for (name, value) in self.headers.iter().filter(|_| is_trusted) {
                request = request.header(name, value);
            }
            let response = request.call().map_err(|error| match error {
                ureq::Error::StatusCode(404) => Failure::NotFound,
                ureq::Error::StatusCode(status) => Failure::Status(status),
                ureq::Error::Io(error) => Failure::Down(error.to_string()),
                error => Failure::Down(error.to_string()),
            })?;
            let status = response.status();
            if status == 200 {
                let body = response.into_body();
                let length = body.content_length().unwrap_or(0);
                return Ok(Body { length, reader: Box::new(body.into_reader()) });
            }
            let location = response.headers().get("location").filter(|_| status.is_redirection());
            let next = location.and_then(|location| resolve(&target, location.to_str().ok()?));
            target = next.ok_or(Failure::Status(status.as_u16()))?;
        }
        Err(Failure::Down(format!("it redirects more than {MAX_REDIRECTS} times")))
    }
}

fn open_file(encoded_path: &str) -> Result<Body, Failure> {
    let path = Vec::from_iter(percent_encoding::percent_decode_str(encoded_path));
    match Place::on_host(OsStr::from_bytes(&path).as_ref()).open() {
        Ok(file) => {
            let length = file.metadata().map_or(0, |metadata| metadata.len());
            Ok(Body { length, reader: Box::new(file) })
        }
        Err(Reason::Missing) => Err(Failure::NotFound),
        Err(reason) => Err(Failure::Down(reason.to_string())),
    }
}

/// The HTTP or HTTPS URL to which a `Location` header leads from `base`.
fn resolve(base: &Uri, location: &str) -> Option<Uri> {
    let (scheme, authority) = (base.scheme_str()?, base.authority()?);
    let has_scheme = location.split(['/', '?', '#']).next()?.contains(':');
    let url = match location.as_bytes() {
        _ if has_scheme => location.to_owned(),
        [b'/', b'/', ..] => format!("{scheme}:{location}"),
        [b'/', ..] => format!("{scheme}://{authority}{location}"),
        [b'?', ..] => format!("{scheme}://{authority}{}{location}", base.path()),
        _ => {
            let mut folder = base.path().rsplit_once('/')?.0;
            let mut rest = location.trim_start_matches("./");
            while let Some(below) = rest.strip_prefix("../") {
                (folder, rest) = (folder.rsplit_once('/').unwrap_or_default().0, below);
            }
            format!("{scheme}://{authority}{folder}/{rest}")
        }
    };
    url.parse().ok().filter(|url: &Uri| matches!(url.scheme_str(), Some("http" | "https")))
}

/// Whether `target` has the server's host, scheme and port, or only changes HTTP to HTTPS.
fn is_same_server(server: &Uri, target: &Uri) -> bool {
    let service = |url: &Uri| {
        let is_secure = url.scheme_str() == Some("https");
        (is_secure, url.port_u16().unwrap_or(if is_secure { 443 } else { 80 }))
    };
    let (from, to) = (service(server), service(target));
    server.host().zip(target.host()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
        && (from == to || (from, to) == ((false, 80), (true, 443)))
}

/// `target` with the user and password of the server's URL, unless `target` has its own.
fn with_credentials_of(server: &Uri, target: &Uri) -> String {
    let user = |url: &Uri| Some(url.authority()?.as_str().rsplit_once('@')?.0.to_owned());
    match (user(server), user(target)) {
        (Some(user), None) => target.to_string().replacen("://", &format!("://{user}@"), 1),
        _ => target.to_string(),
    }
}

/// Reads the `NAME: VALUE` lines of `DEBUGINFOD_HEADERS_FILE`, such as a private server's token.
fn headers() -> Result<Vec<(String, String)>> {
    let Some(path) = env::var_os("DEBUGINFOD_HEADERS_FILE").filter(|path| !path.is_empty()) else {
        return Ok(Vec::new());
    };
    let text = fs::read_to_string(&path).map_err(|error| {
        Error::failed(format!("{}: {error}; check DEBUGINFOD_HEADERS_FILE", path.display()))
    })?;
    let lines = text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.split_once(':'));
    Ok(lines.map(|(name, value)| (name.trim().into(), value.trim().into())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_may_be_relative_but_never_a_local_file() {
        let base = "http://a.test:8002/x/y/z".parse().unwrap();
        for (location, expected) in [
            ("https://b.test/f", Some("https://b.test/f")),
            ("//b.test/f", Some("http://b.test/f")),
            ("/f?to=http://c", Some("http://a.test:8002/f?to=http://c")),
            ("../f", Some("http://a.test:8002/x/f")),
            ("?signed", Some("http://a.test:8002/x/y/z?signed")),
            ("file://localhost/f", None),
        ] {
            assert_eq!(resolve(&base, location).map(|url| url.to_string()).as_deref(), expected);
        }
    }

    #[test]
    fn another_host_or_port_or_a_downgrade_to_http_is_another_server() {
        for (server, target, is_same) in [
            ("http://a.test/x", "http://A.test:80/y", true),
            ("http://a.test/x", "https://a.test/y", true),
            ("https://a.test/x", "http://a.test/y", false),
            ("http://a.test/x", "http://a.test:81/y", false),
            ("http://a.test/x", "http://a.test@b.test/y", false),
        ] {
            let same = is_same_server(&server.parse().unwrap(), &target.parse().unwrap());
            assert_eq!(same, is_same, "{server} {target}");
        }
    }
}
