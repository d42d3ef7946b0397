//! Chooses the proxy for a URL from the environment as curl does, on which elfutils is built.

use std::net::IpAddr;

use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

/// The proxy for `url`, or `None` to connect directly. `variable` reads the environment. A proxy
/// that cannot be used is an error, because a direct connection could send requests to a network
/// that they were not meant to reach.
pub fn for_url(
    url: &Uri,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>, String> {
    let first = |names: &[&'static str]| {
        names.iter().find_map(|&name| Some((name, variable(name).filter(|it| !it.is_empty())?)))
    };
    // HTTP_PROXY is ignored, as a web server sets it for a CGI program from the request's headers.
    let own: &[_] = match url.scheme_str() {
        Some("https") => &["https_proxy", "HTTPS_PROXY"],
        _ => &["http_proxy"],
    };
    let Some((name, address)) = first(own).or_else(|| first(&["all_proxy", "ALL_PROXY"])) else {
        return Ok(None);
    };
    let host = url.host().unwrap_or_default();
    if first(&["no_proxy", "NO_PROXY"]).is_some_and(|(_, list)| is_exempt(host, &list)) {
        return Ok(None);
    }
    match Proxy::new(&address) {
        Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => {
            Ok(Some(proxy))
        }
        _ => Err(format!("{name} names no HTTP proxy")),
    }
}

/// Whether `list` has `*`, the host, a domain above it, or a network that contains its address.
fn is_exempt(host: &str, list: &str) -> bool {
    let plain = |name: &str| name.trim_matches(['.', '[', ']']).to_ascii_lowercase();
    let host = plain(host);
    let mut entries = list.split([',', ' ']).map(plain).filter(|entry| !entry.is_empty());
    entries.any(|entry| match host.parse() {
        _ if entry == "*" => true,
        Ok(address) => is_in_network(address, &entry) == Some(true),
        Err(_) => {
            host.strip_suffix(&entry).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        }
    })
}

/// `network` is an address, with or without a prefix length, as in `10.0.0.0/8`.
fn is_in_network(address: IpAddr, network: &str) -> Option<bool> {
    let (network, prefix) = network.split_once('/').unwrap_or((network, "128"));
    let (equal_bits, all_bits) = match (address, network.parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => ((a.to_bits() ^ b.to_bits()).leading_zeros(), 32),
        (IpAddr::V6(a), IpAddr::V6(b)) => ((a.to_bits() ^ b.to_bits()).leading_zeros(), 128),
        _ => return None,
    };
    Some(equal_bits >= prefix.parse::<u32>().ok()?.min(all_bits))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(url: &str, environment: &str) -> Result<String, String> {
        let variable = |name: &str| {
            let mut settings = environment.split(';').filter_map(|it| it.split_once('='));
            settings.find(|setting| setting.0 == name).map(|setting| setting.1.to_owned())
        };
        let proxy = for_url(&url.parse().unwrap(), variable)?;
        Ok(proxy.map_or("direct".into(), |proxy| proxy.host().into()))
    }

    #[test]
    fn each_scheme_has_its_own_proxy() {
        for (url, environment, proxy) in [
            ("http://a.test", "https_proxy=secure;HTTP_PROXY=forged", "direct"),
            ("http://a.test", "https_proxy=secure;http_proxy=plain;all_proxy=any", "plain"),
            ("https://a.test", "http_proxy=plain", "direct"),
            ("https://a.test", "HTTPS_PROXY=secure;ALL_PROXY=any", "secure"),
            ("https://a.test", "https_proxy=;ALL_PROXY=any", "any"),
        ] {
            assert_eq!(chosen(url, environment).unwrap(), proxy, "{url} {environment}");
        }
        assert!(chosen("http://a.test", "all_proxy=socks5://any").is_err());
    }

    #[test]
    fn no_proxy_lists_domains_and_networks() {
        let environment = "http_proxy=plain;no_proxy=corp.test, .lab.test,192.0.2.0/25,::1";
        for host in ["corp.test", "a.CORP.test:8002", "lab.test", "192.0.2.9", "[::1]"] {
            assert_eq!(chosen(&format!("http://{host}"), environment).unwrap(), "direct", "{host}");
        }
        for host in ["megacorp.test", "192.0.2.200"] {
            assert_eq!(chosen(&format!("http://{host}"), environment).unwrap(), "plain", "{host}");
        }
    }
}
