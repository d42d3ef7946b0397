//! Files that can be reached only through a running process, and files that only seem to have run.

use std::thread::sleep;
use std::time::Duration;

use hists_tests::recording::abi::feature;
use hists_tests::recording::{Fields, PID};
use hists_tests::{Mapping, Recording, Sample, Scratch};

use crate::programs::*;

const REBUILD: &str = "cc -O1 -Dhot=innocent -o new prog.c && mv new prog";

fn save(scratch: &Scratch, recording: &mut Recording) {
    // Past the errors of the clocks that date files and processes.
    sleep(Duration::from_millis(30));
    scratch.write("perf.data", recording.hostname(&this_host()).file());
}

/// Runs `start` in a mount namespace where `app` has what `folder` has here.
fn contained(scratch: &Scratch, folder: &str, start: &str) -> Running {
    let setup = format!("mount -t tmpfs none app && cp -a {folder}/. app && {start}");
    Running::start(scratch, &format!("mkdir -p app; exec unshare -m sh -c '{setup}'"))
}

#[test]
fn an_upgraded_file_is_read_from_its_process_while_that_lives() {
    let (scratch, hot) = compiled(WITH_ID);
    let running = Running::start(&scratch, "exec ./prog");
    scratch.run(&format!("install -D prog old/$PWD/prog && {REBUILD}")).succeeds();
    save(&scratch, &mut sampled_in(running.program(), hot));
    assert_eq!(ingested(&scratch, "perf.data").0, ["hot"]);
    assert!(scratch.stdout(&format!("perf-ingest perf.data | {ANNOTATE} hot")).contains("ret"));
    drop(running);
    let (names, outcome) = ingested(&scratch, "perf.data");
    assert_eq!(names, ["?"]);
    outcome.says("deleted or upgraded while it ran").says("its own name, with --files-from");
    assert_eq!(ingested(&scratch, "--files-from old/$PWD/prog perf.data").0, ["hot"]);
    assert_eq!(ingested(&scratch, "--symfs old perf.data").0, ["hot"]);
}

#[test]
fn a_program_that_never_was_on_disk_is_read_from_its_process() {
    let (scratch, hot) = compiled("-O1");
    let loader = "#define _GNU_SOURCE\n#include <fcntl.h>\n#include <sys/mman.h>
        #include <sys/sendfile.h>\n#include <unistd.h>
        int main(int count, char **words) {
            int copy = memfd_create(\"app\", MFD_CLOEXEC);
            sendfile(copy, open(\"prog\", O_RDONLY), 0, 1 << 24);
            return fexecve(copy, words, environ);
        }";
    scratch.compile("loader", loader, "");
    let running = Running::start(&scratch, "exec ./loader");
    save(&scratch, &mut sampled_in(running.program(), hot));
    assert_eq!(ingested(&scratch, "perf.data").0, ["hot"]);
    drop(running);
    ingested(&scratch, "perf.data").1.says("the file was only in memory");
}

#[test]
fn a_later_owner_of_the_process_id_lends_nothing() {
    let (scratch, hot) = compiled("-O1");
    let running = Running::start(&scratch, "exec ./prog");
    scratch.run("rm prog").succeeds();
    let mapping = running.program();
    save(&scratch, &mut sampled_in(mapping.clone().inode(mapping.inode + 1), hot));
    assert_eq!(ingested(&scratch, "perf.data").0, ["?"], "it has another file mapped");
    save(&scratch, &mut sampled_in(mapping, hot));
    scratch.run("touch -d '-1 hour' perf.data").succeeds();
    assert_eq!(ingested(&scratch, "perf.data").0, ["?"], "it started after the recording");
}

#[test]
#[ignore = "needs root, and unshare"]
fn two_containers_have_their_own_files_at_one_path() {
    let (scratch, hot) = compiled("-O1");
    let script = "mkdir a b && cp prog a/srv && cc -O1 -Dhot=other -o b/srv prog.c && \
                  mkdir app && cc -O1 -Dhot=innocent -o app/srv prog.c";
    scratch.run(script).succeeds();
    let running = ["a", "b"].map(|folder| contained(&scratch, folder, "exec $PWD/app/srv"));
    let mut recording = Recording::default();
    for (device, process) in (1..).zip(&running) {
        add_sample(&mut recording, process.program().device(device), hot);
    }
    save(&scratch, &mut recording);
    assert_eq!(ingested(&scratch, "perf.data").0, ["hot", "other"]);
    drop(running);
    let (names, outcome) = ingested(&scratch, "perf.data");
    assert_eq!(names, ["?", "?"]);
    outcome.says("it ran in a container");
}

#[test]
#[ignore = "needs root, and unshare"]
fn debug_files_and_sources_are_inside_the_container_too() {
    let scratch = Scratch::new();
    scratch.write("image/prog.c", PROGRAM);
    // The link is absolute, so it must be followed within the container.
    let script = format!(
        "top=$PWD; cd image && cc {WITH_ID} -fdebug-prefix-map=$PWD=$top/app -o srv prog.c && \
         cp srv ../prog && objcopy --only-keep-debug srv real && ln -s $top/app/real srv.dbg && \
         cp real ../srv.dbg && objcopy -S --add-gnu-debuglink=../srv.dbg srv && rm ../srv.dbg"
    );
    scratch.run(&script).succeeds();
    let running = contained(&scratch, "image", "exec $PWD/app/srv");
    let hot = offset_of(&scratch, "objdump", "prog", "hot");
    save(&scratch, &mut sampled_in(running.program(), hot));
    let listing = scratch.stdout(&format!("perf-ingest perf.data | {ANNOTATE} hot"));
    assert!(listing.contains("the hot line"), "{listing}");
}

#[test]
#[ignore = "needs root, and unshare"]
fn a_process_that_has_ended_is_read_through_its_parent() {
    let (scratch, hot) = compiled("-O1");
    scratch.run("mkdir image && cp prog image/tool").succeeds();
    let parent = contained(&scratch, "image", "exec ./prog");
    let inside = format!("/proc/{}/root{}", parent.pid, scratch.path("app/tool").display());
    let mapping = Mapping {
        path: scratch.path("app/tool").display().to_string(),
        ..mapping_of(&scratch, &inside)
    };
    let mut recording = Recording::default();
    add_sample(recording.fork((parent.pid, parent.pid), (PID, PID)), mapping, hot);
    save(&scratch, recording.exit(PID, PID));
    assert_eq!(ingested(&scratch, "perf.data").0, ["hot"]);
}

#[test]
#[ignore = "needs root, and unshare"]
fn a_perf_map_has_the_process_id_that_its_runtime_sees() {
    let (scratch, _) = compiled("-O1");
    let start = "exec 3< prog; mount -t tmpfs none /tmp; echo 5000 10 jitted > /tmp/perf-1.map; \
                 exec /proc/self/fd/3";
    let running = Running::start(&scratch, &format!("exec unshare -mpf sh -ec '{start}'"));
    let mut recording = Recording::default();
    add_sample(
        recording.map(running.program()),
        Mapping::new(running.pid, 0x5000, 0x1000, "//anon"),
        0,
    );
    save(&scratch, &mut recording);
    assert_eq!(ingested(&scratch, "perf.data").0, ["jitted"]);
    // Live mode.
    scratch.write("piped", recording.pipe());
    assert_eq!(ingested(&scratch, "--interval 1s < <(cat piped)").0, ["jitted"]);
}

#[test]
fn a_perf_map_from_before_its_process_is_another_ones() {
    let (scratch, _) = compiled("-O1");
    let running = Running::start(&scratch, "exec ./prog");
    let mut recording = Recording::default();
    add_sample(
        recording.map(running.program()),
        Mapping::new(running.pid, 0x5000, 0x1000, "//anon"),
        0,
    );
    save(&scratch, &mut recording);
    let script = format!(
        "map=/tmp/perf-{}.map; trap 'rm $map' EXIT; echo 5000 10 stale > $map; \
         touch -d '-1 hour' $map; perf-ingest --json perf.data",
        running.pid
    );
    assert!(!scratch.run(&script).succeeds().says("is another process's").stdout.contains("stale"));
}

#[test]
fn the_hosts_namesake_of_an_ended_containers_file_lends_nothing() {
    let (scratch, hot) = compiled(WITH_ID);
    let mapping = mapping_of(&scratch, "prog");
    // perf could not enter the container, and took the build id from the host's file.
    let mut recording = sampled_in(mapping.clone().inode(mapping.inode + 1), hot);
    save(&scratch, recording.build_id(&mapping.path, &ID).exit(PID, PID));
    let (names, outcome) = ingested(&scratch, "perf.data");
    assert_eq!(names, ["?"]);
    outcome.says("it ran in a container");
    // On another machine, every file has another inode.
    scratch.write("perf.data", recording.hostname("elsewhere").file());
    assert_eq!(ingested(&scratch, "perf.data").0, ["hot"]);
}

#[test]
fn without_build_ids_a_copied_recording_gets_no_names_from_a_rebuild() {
    let (scratch, hot) = compiled("-O1");
    let mut recording = sampled_in(mapping_of(&scratch, "prog"), hot);
    scratch.run(&format!("cp prog old; {REBUILD}")).succeeds();
    save(&scratch, &mut recording);
    let (names, outcome) = ingested(&scratch, "perf.data");
    assert_eq!(names, ["?"]);
    outcome.says("it has another inode").says("its own name, with --files-from");
    scratch.run("cp old prog").succeeds();
    for vouching in ["--files-from prog", "--symfs=/"] {
        assert_eq!(ingested(&scratch, &format!("{vouching} perf.data")).0, ["hot"]);
    }
}

#[test]
fn a_file_overwritten_in_place_is_newer_than_the_samples_of_a_copied_recording() {
    let (scratch, hot) = compiled("-O1");
    // Its samples are from the first seconds after this machine's boot.
    let mut recording = sampled_in(mapping_of(&scratch, "prog"), hot);
    save(&scratch, recording.at(4_000_000_000).sample(Sample::at(BASE + hot)));
    let (names, outcome) = ingested(&scratch, "perf.data");
    assert_eq!(names, ["?", "?"]);
    outcome.says("it is newer than the recording");
}

#[test]
fn every_form_of_another_kernels_recording_stays_without_this_ones_names() {
    let mut recording = Recording::default();
    recording.feature(feature::OSRELEASE, Fields::new().sized_text("2.6.9"));
    recording.named("kernel`schedule", |sample| sample);
    let scratch = Scratch::new();
    scratch.write("file", recording.file()).write("pipe", recording.pipe());
    for input in ["file", "pipe", "< <(cat pipe)", "--interval 1s < <(cat pipe)"] {
        let (names, outcome) = ingested(&scratch, input);
        assert_eq!(names, ["?"], "{input}");
        outcome.says("the recorded kernel is not the running one");
    }
}
