//! Downloads, from a server that each test runs on localhost.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use hists_tests::{Outcome, Scratch};

use crate::ingested::fields_of;
use crate::programs::*;

const CACHED: &str = ".cache/debuginfod_client/ab01020304050607";

struct Server {
    url: String,
    /// The lines of each request's head.
    heads: Arc<Mutex<Vec<Vec<String>>>>,
}

impl Server {
    fn new(answer: impl Fn(&str, TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (heads, answer) = (Arc::<Mutex<Vec<Vec<String>>>>::default(), Arc::new(answer));
        let log = Arc::clone(&heads);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let (path, answer) =
                    (head[0].split(' ').nth(1).unwrap().to_owned(), Arc::clone(&answer));
                log.lock().unwrap().push(head);
                thread::spawn(move || answer(&path, stream));
            }
        });
        Self { url, heads }
    }

    /// Serves `served/debuginfo`, `served/executable` and `served/source` for every build id.
    fn of_files(scratch: &Scratch) -> Self {
        let folder = scratch.path("served");
        Self::new(move |path, stream| {
            match fs::read(folder.join(path.split('/').nth(3).unwrap())) {
                Ok(body) => reply(stream, 200, body.len(), &body),
                Err(_) => reply(stream, 404, 0, b""),
            }
        })
    }

    fn requests(&self) -> Vec<String> {
        let heads = self.heads.lock().unwrap();
        heads.iter().map(|head| head[0].split(' ').nth(1).unwrap().to_owned()).collect()
    }

    /// For each request, how many of its headers contain `text`.
    fn headers_with(&self, text: &str) -> Vec<usize> {
        let heads = self.heads.lock().unwrap();
        heads.iter().map(|head| head.iter().filter(|line| line.contains(text)).count()).collect()
    }

    fn run(&self, scratch: &Scratch, script: &str) -> Outcome {
        let unset =
            "unset XDG_CACHE_HOME ${!DEBUGINFOD_*} {http,https,all,no}_proxy {HTTPS,ALL,NO}_PROXY";
        scratch.run(&format!("{unset}; export DEBUGINFOD_URLS={}; {script}", self.url))
    }

    #[track_caller]
    fn ingest(&self, scratch: &Scratch, settings: &str, options: &str) -> (String, Outcome) {
        let outcome = self
            .run(scratch, &format!("{settings} perf-ingest --json {options} perf.data"))
            .succeeds();
        (fields_of(&outcome.stdout, "symbol").join(" "), outcome)
    }
}

fn reply(mut stream: TcpStream, status: u32, length: usize, body: &[u8]) {
    let head =
        format!("HTTP/1.1 {status} X\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    stream.write_all(&[head.as_bytes(), body].concat()).ok();
}

fn redirect(mut stream: TcpStream, location: &str) {
    let rest = "Content-Length: 0\r\nConnection: close\r\n\r\n";
    write!(stream, "HTTP/1.1 302 X\r\nLocation: {location}\r\n{rest}").ok();
}

/// A recording of a stripped program, which also maps a library that has no samples.
fn stripped() -> Scratch {
    let (scratch, hot) = compiled(WITH_ID);
    let script = "mkdir served && objcopy --only-keep-debug prog served/debuginfo && strip prog && \
                  cp prog served/executable && mv prog.c served/source";
    scratch.run(script).succeeds();
    let mut recording = sampled_in(mapping_of(&scratch, "prog").build_id(&ID), hot);
    recording.map(hists_tests::Mapping::new(1, 0x1000, 0x1000, "/idle.so").build_id(&[9; 20]));
    scratch.write("perf.data", recording.file());
    scratch
}

fn cached_files(scratch: &Scratch) -> String {
    scratch.stdout("mkdir -p .cache; find .cache -type f")
}

#[test]
fn nothing_is_asked_for_without_the_option_which_the_summary_suggests() {
    let scratch = stripped();
    let server = Server::of_files(&scratch);
    let (name, outcome) = server.ingest(&scratch, "", "");
    outcome.says("the file is stripped").says("--debuginfod");
    assert_eq!((name, server.requests().len()), ("?".into(), 0));
    scratch
        .run("DEBUGINFOD_URLS= perf-ingest --debuginfod perf.data")
        .exits(2)
        .says("DEBUGINFOD_URLS");
}

#[test]
fn a_debug_file_is_fetched_once_and_only_for_what_has_samples() {
    let scratch = stripped();
    let server = Server::of_files(&scratch);
    // As elfutils left it, after asking in vain long ago.
    scratch
        .run(&format!("mkdir -p {CACHED}; touch -d '11 minutes ago' {CACHED}/debuginfo"))
        .succeeds();
    for options in ["--debuginfod", "--debuginfod --srcline", ""] {
        let (name, outcome) = server.ingest(&scratch, "", options);
        assert_eq!((&*name, &*outcome.stderr), ("hot", ""));
    }
    assert_eq!(server.requests(), ["/buildid/ab01020304050607/debuginfo"]);
    assert_eq!(cached_files(&scratch), format!("{CACHED}/debuginfo\n"));
}

#[test]
fn annotation_fetches_the_binary_and_the_source() {
    let scratch = stripped();
    let server = Server::of_files(&scratch);
    let script =
        format!("rm prog; perf-ingest --debuginfod perf.data | {ANNOTATE} --debuginfod hot");
    let listing = server.run(&scratch, &script).succeeds().stdout;
    assert!(listing.contains("the hot line") && listing.contains("ret"), "{listing}");
    let source = format!("/buildid/ab01020304050607/source{}", scratch.path("prog.c").display());
    assert_eq!(server.requests().last(), Some(&source));
}

#[test]
fn what_is_wrong_cut_or_too_large_never_enters_the_cache() {
    let scratch = stripped();
    let right = scratch.read("served/debuginfo");
    let wrong = fs::read(scratch.compile("other", PROGRAM, "-g -Wl,--build-id")).unwrap();
    let half = right[..right.len() / 2].to_vec();
    for (status, length, body, settings, said) in [
        (200, wrong.len(), wrong, "", "lacks its build id"),
        (200, right.len(), half.clone(), "", "failed"),
        (200, half.len(), half, "", "lacks its build id or is cut"),
        (200, right.len(), right, "DEBUGINFOD_MAXSIZE=1000", "raise DEBUGINFOD_MAXSIZE"),
        (503, 0, Vec::new(), "", "status 503"),
    ] {
        let server = Server::new(move |_, stream| reply(stream, status, length, &body));
        let (name, outcome) = server.ingest(&scratch, settings, "--debuginfod");
        outcome.says(said);
        assert_eq!((&*name, &*cached_files(&scratch)), ("?", ""), "{said}");
    }
}

#[test]
fn a_server_that_is_down_or_silent_costs_a_warning_and_the_next_is_asked() {
    let scratch = stripped();
    let silent = Server::new(|_, stream| drop(BufReader::new(stream).fill_buf()));
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let server = Server::of_files(&scratch);
    let option = format!("--debuginfod='http://me:secret@{closed} {} {}/'", silent.url, server.url);
    let (name, outcome) = server.ingest(&scratch, "DEBUGINFOD_TIMEOUT=2", &option);
    let outcome =
        outcome.says(&format!("server http://{closed} failed")).says("it sent nothing for 2 s");
    assert!(name == "hot" && !outcome.stdout.contains("secret"), "{}", outcome.stdout);
}

#[test]
fn a_miss_is_remembered_for_as_long_as_the_cache_says() {
    let scratch = stripped();
    scratch.run("mv served/debuginfo later").succeeds();
    let server = Server::of_files(&scratch);
    assert_eq!(server.ingest(&scratch, "", "--debuginfod").0, "?");
    scratch.run("mv later served/debuginfo").succeeds();
    let (name, outcome) = server.ingest(&scratch, "", "--debuginfod");
    outcome.says("not asked again for files that it lacked within the last 600 s");
    assert_eq!((&*name, server.requests().len()), ("?", 1));
    scratch.write(".cache/debuginfod_client/cache_miss_s", "0\n");
    assert_eq!(server.ingest(&scratch, "", "--debuginfod").0, "hot");
}

#[test]
fn tokens_follow_a_redirect_only_within_their_server() {
    let scratch = stripped();
    scratch.write("headers", "X-Api-Key: opensesame\n");
    let mirror = Server::of_files(&scratch);
    let elsewhere = format!("{}/buildid/any/debuginfo", mirror.url);
    let server = Server::new(move |path, stream| {
        let itself = format!("http://{}/absolute", stream.local_addr().unwrap());
        match path {
            "/relative" => redirect(stream, &itself),
            "/absolute" => redirect(stream, &elsewhere),
            _ => redirect(stream, "/relative"),
        }
    });
    let option = format!("--debuginfod={}", server.url.replace("//", "//me:secret@"));
    assert_eq!(server.ingest(&scratch, "DEBUGINFOD_HEADERS_FILE=headers", &option).0, "hot");
    for secret in ["opensesame", "Basic bWU6c2VjcmV0"] {
        assert_eq!(
            (server.headers_with(secret), mirror.headers_with(secret)),
            (vec![1; 3], vec![0])
        );
    }
}

#[test]
fn http_goes_only_through_the_proxy_for_http() {
    let scratch = stripped();
    let (server, proxy) = (Server::of_files(&scratch), Server::new(|_, it| reply(it, 503, 0, b"")));
    let through = |variable| format!("{variable}={}", proxy.url);
    assert_eq!(server.ingest(&scratch, &through("http_proxy"), "--debuginfod").0, "?");
    assert_eq!((server.requests().len(), proxy.requests().len()), (0, 1));
    assert_eq!(server.ingest(&scratch, &through("https_proxy"), "--debuginfod").0, "hot");
    assert_eq!((server.requests().len(), proxy.requests().len()), (1, 1));
}

#[test]
fn a_folder_serves_under_a_file_url() {
    let scratch = stripped();
    let script = "install -D served/debuginfo 'a folder/buildid/ab01020304050607/debuginfo'";
    scratch.run(script).succeeds();
    let urls = "--debuginfod=\"file://$PWD/empty file://$PWD/a%20folder\"";
    let (name, outcome) = Server::of_files(&scratch).ingest(&scratch, "", urls);
    assert_eq!((&*name, &*outcome.stderr), ("hot", ""));
}

#[test]
fn a_source_is_read_from_the_cache_under_either_of_its_names() {
    let scratch = stripped();
    let server = Server::of_files(&scratch);
    let annotate = |option| {
        let script = format!("perf-ingest {option} perf.data | {ANNOTATE} {option} hot");
        server.run(&scratch, &script).succeeds().stdout.contains("the hot line")
    };
    assert!(annotate("--debuginfod"));
    for name in ["source-*", "source##*"] {
        scratch.run(&format!("mkdir aside; mv {CACHED}/{name} aside")).succeeds();
        assert!(annotate(""), "without {name}");
        scratch.run(&format!("mv aside/* {CACHED}; rmdir aside")).succeeds();
    }
}

#[test]
fn downloads_overlap_even_on_one_core() {
    let scratch = Scratch::new();
    let mut recording = hists_tests::Recording::default();
    for name in ["a", "b", "c"] {
        scratch.compile(
            name,
            &format!("int {name}; int main(void) {{}}"),
            "-s -Wl,--export-dynamic,--build-id",
        );
        add_sample(&mut recording, mapping_of(&scratch, name), 0);
    }
    // It answers only once all three have asked.
    let barrier = std::sync::Barrier::new(3);
    let server = Server::new(move |_, stream| {
        barrier.wait();
        reply(stream, 404, 0, b"");
    });
    scratch.write("perf.data", recording.file());
    let (_, outcome) = server.ingest(&scratch, "RAYON_NUM_THREADS=1", "--debuginfod");
    assert!(
        !outcome.stderr.contains("server") && server.requests().len() == 3,
        "{}",
        outcome.stderr
    );
}
