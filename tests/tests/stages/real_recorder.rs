//! `record`, `top` and `diff --record` with the real recorders, also for a user who is not root.

use hists_tests::Scratch;

const NESTED: &str = "#include <time.h>
    #include <unistd.h>
    #include <sys/mman.h>
    volatile long sink;
    #define APART __attribute__((noipa))
    APART void leaf(void) { while (clock() < 300000) for (int i = 0; i < 900000; i++) sink++; }
    APART void middle(void) { leaf(); sink++; }
    APART void back_off(void) { usleep(2000000); sink++; }
    APART void touch(char *pages) { for (int i = 0; i < 20000; i++) pages[i << 12] = 1; }
    int main(int count, char **words) {
        char *pages = mmap(0, 20000 << 12, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(pages, 20000 << 12, MADV_NOHUGEPAGE);
        if (count > 1 && *words[1] == 't') touch(pages); else middle();
        if (count > 1 && *words[1] == 's') back_off();
    }";

fn with_program() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("app", NESTED, "-O1 -g -fomit-frame-pointer");
    scratch
}

/// The start of a script that defines `hists`: perf-hists, run by `nobody` if the tests are root's.
const AS_ORDINARY_USER: &str = r#"cp "$(command -v perf-hists)" . && chmod 777 . && hists() {
    if [ "$(id -u)" = 0 ]; then setpriv --reuid=65534 --regid=65534 --clear-groups ./perf-hists "$@"
    else ./perf-hists "$@"; fi; }"#;

#[test]
#[ignore = "needs a perf_event_paranoid of 2 or less"]
fn an_ordinary_user_gets_whole_stacks() {
    let scratch = with_program();
    for line in [
        "hists record -- ./app && hists report --strict --format folded",
        "hists record --wall -- ./app && hists report --wall --format folded",
        "hists top -g -d 60 --format folded -- ./app",
    ] {
        let stacks = scratch.stdout(&format!("{AS_ORDINARY_USER}; {line}"));
        assert!(
            stacks.contains("_start;") && stacks.contains(";main;middle;leaf "),
            "{line}: {stacks}"
        );
    }
    let diff = "hists diff --record 4 ./app './app sleep' --max-regression 20";
    scratch
        .run(&format!("{AS_ORDINARY_USER}; {diff}"))
        .exits(3)
        .says("[waiting] is slower in ./app sleep: elapsed");
}

#[test]
#[ignore = "needs the right to record"]
fn every_page_fault_is_counted() {
    let scratch = with_program();
    for events in ["page-faults", "cpu-clock,page-faults"] {
        scratch.run(&format!("perf-hists record -e {events} -- ./app touch")).succeeds();
        let table =
            scratch.stdout("perf-hists report -s sym -F sym,period --no-children --format csv");
        assert!(table.lines().any(|line| line.ends_with("touch,20000")), "{events}: {table}");
    }
}

#[test]
#[ignore = "needs perf, and the right to record"]
fn record_ends_as_its_command_did_and_a_mistyped_one_costs_no_recording() {
    let scratch = Scratch::new();
    scratch.run("perf-hists record -- sh -c 'exit 7'").exits(7);
    scratch.run("perf-hists record -- sh -c 'kill -USR1 $$'").exits(128 + 10);
    let recordings = || scratch.stdout("ls -A | grep perf; cksum perf.data perf.data.old");
    let before = recordings();
    for mistake in ["-- ./nonesuch", "-e nonesuch -- true", "-p 99999999"] {
        scratch.run(&format!("perf-hists record {mistake}")).exits(1);
        assert_eq!(recordings(), before, "{mistake}");
    }
}

#[test]
#[ignore = "needs perf, and the right to record"]
fn perf_reads_what_either_recorder_wrote_once_the_program_is_gone() {
    // perf-capture lacks --no-inherit for a command.
    for (options, is_by_perf) in [("", false), ("--no-inherit", true)] {
        let scratch = with_program();
        let record = format!("TOKEN=sesame perf-hists record {options} -- ./app hunter2 && rm app");
        let said = scratch.run(&record).succeeds().stderr;
        assert_eq!(said.contains("so perf records"), is_by_perf, "{said}");
        let ours = scratch.stdout("perf-hists script -F ip,sym | grep -c ' middle$'");
        assert!(ours.trim().parse::<u32>().unwrap() > 10, "{ours}");
        assert_eq!(scratch.stdout("perf script -i perf.data -F ip,sym | grep -c ' middle$'"), ours);
        scratch
            .run("perf-hists archive -o case.tar && tar xf case.tar -O perf.data > packed")
            .succeeds();
        let secrets = "grep -aoh -e sesame -e hunter2";
        assert_eq!(scratch.stdout(&format!("{secrets} perf.data | sort -u")), "hunter2\n");
        scratch.run(&format!("{secrets} packed")).exits(1);
    }
}

#[test]
#[ignore = "needs the right to record"]
fn a_signal_ends_the_command_and_leaves_a_whole_recording() {
    for (signal, status) in [("INT", 0), ("TERM", 143)] {
        let scratch = with_program();
        let script = format!(
            "mkfifo alive; set -m; perf-hists record -- sh -c './app; echo; exec sleep 290' > alive &
             exec 3< alive; read <&3; kill -{signal} $!; timeout 100 cat <&3 || exit; wait $!"
        );
        scratch.run(&script).exits(status);
        let outcome = scratch.run("perf-hists report --format folded").succeeds();
        assert!(
            outcome.stdout.contains(";leaf ") && !outcome.stderr.contains("unfinished"),
            "{outcome:?}"
        );
    }
}

#[test]
#[ignore = "needs root, to make a container"]
fn the_programs_of_a_container_keep_their_names_when_it_has_ended() {
    let scratch = with_program();
    let inside = "mount -t tmpfs none inside && cp app inside/served && inside/served";
    let record =
        format!("mkdir inside; perf-hists record -- unshare -mpf sh -c '{inside}' && rm app");
    let stacks = scratch.stdout(&format!("{record} && perf-hists report --format folded"));
    assert!(stacks.contains(";main;middle;leaf "), "{stacks}");
}

#[test]
#[ignore = "needs root"]
fn the_gate_leads_to_a_new_sleep() {
    let scratch = with_program();
    let diff = "perf-hists diff --record 4 ./app './app sleep' --max-regression 20";
    scratch
        .run(diff)
        .exits(3)
        .says("[.] back_off is slower in ./app sleep: elapsed")
        .says("at app.c:8");
    scratch.run(&format!("{diff} --wall")).exits(3).says(": wall +").says("<- back_off");
}

#[test]
#[ignore = "needs the right to record"]
fn a_signal_ends_what_the_shell_of_a_diff_has_started() {
    let scratch = Scratch::new();
    // The pipe `alive` ends only when every process that has it open has ended.
    let script = "mkfifo alive; perf-hists diff --record 1 '(echo; sleep 290) > alive; true' true &
        exec 3< alive; read <&3; kill $!; timeout 100 cat <&3 || exit; wait $!";
    scratch.run(script).exits(143);
}
