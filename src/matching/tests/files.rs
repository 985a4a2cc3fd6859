use super::*;

/// Asserts that the paths, each from an input of its own, are one file of `origin` that is shown as `short`.
#[track_caller]
fn assert_one_file(origin: Origin, short: &str, paths: &[&str]) {
    let inputs: Vec<_> = paths.iter().map(|path| input(&format!("{path}: work@3"))).collect();
    let matched = matched_with(&inputs, &[], true);
    assert_eq!(matched.shorts(), [short]);
    assert_eq!(matched.joins(), [vec!["work@3"; paths.len()].join(" ")]);
    for path in paths {
        assert_eq!(matched.file(path).origin, origin);
        if origin != Origin::Project {
            assert_eq!(classify(path), (origin, short.to_owned()));
        }
    }
}

#[test]
fn python_standard_libraries_are_one() {
    let paths = [
        "/usr/lib/python3.11/importlib/util.py",
        "/usr/lib64/python3.9/importlib/util.py",
        "/home/ann/.pyenv/versions/3.13.0/lib/python3.13t/importlib/util.py",
        "/opt/pypy/lib/pypy3.10/importlib/util.py",
        r"C:\Python312\Lib\importlib\util.py",
        r"C:\hostedtoolcache\windows\Python\3.11.7\x64\Lib\importlib\util.py",
        r"c:\users\ann\miniconda3\envs\shop\lib\importlib\util.py",
        "<frozen importlib.util>",
    ];
    assert_one_file(Origin::StandardLibrary, "importlib/util.py", &paths);
}

#[test]
fn a_frozen_module_opens_as_its_file_where_one_is_known() {
    let both = matched(&["<frozen os>: walk@9", "/usr/lib/python3.10/os.py: walk@7"]);
    assert_eq!(both.file("<frozen os>").full, "/usr/lib/python3.10/os.py");
    assert_eq!(matched(&["<frozen os>: walk@9"]).shorts(), ["<frozen os>"]);
}

#[test]
fn python_packages_are_one_in_every_environment() {
    let paths = [
        "/repo/.venv/lib/python3.12/site-packages/ansible/module_utils/basic.py",
        "/usr/lib/python3/dist-packages/ansible/module_utils/basic.py",
        r"D:\env\Lib\site-packages\ansible\module_utils\basic.py",
        "/usr/lib/python2.7/site-packages/ansible-2.9-py2.7.egg/ansible/module_utils/basic.py",
        "/tmp/ansible_ping_payload_x1y2/ansible_ping_payload.zip/ansible/module_utils/basic.py",
        "/tmp/ansible_ansible.legacy.copy_payload_q_9/ansible_ansible.legacy.copy_payload.zip/ansible/module_utils/basic.py",
    ];
    assert_one_file(Origin::ThirdParty, "ansible/module_utils/basic.py", &paths);
    assert_one_file(Origin::ThirdParty, "bin/pytest", &["/repo/.venv/bin/pytest", "/usr/local/bin/pytest"]);
}

#[test]
fn ansible_temporary_directories_are_one() {
    let wrappers = [
        "/home/deploy/.ansible/tmp/ansible-tmp-1700000000.1-41-77/AnsiballZ_ping.py",
        "/var/lib/awx/.ansible/tmp/ansible-tmp-1700000009.5-52-13/AnsiballZ_ping.py",
    ];
    assert_one_file(Origin::ThirdParty, "AnsiballZ_ping.py", &wrappers);
    let mains = ["/tmp/ansible_ping_payload_a/__main__.py", "/tmp/ansible_ping_payload_b/__main__.py"];
    assert_one_file(Origin::ThirdParty, "ansible_ping_payload/__main__.py", &mains);
}

#[test]
fn rust_go_and_node_libraries_are_one_in_every_version() {
    let serde = [
        "/home/ann/.cargo/registry/src/index-6f17d22bba15001f/serde-json-1.0.99/src/de.rs",
        "/usr/local/cargo/registry/src/index-1949cf8c6b5b557f/serde-json-1.1.0-rc.1/src/de.rs",
        "/home/ann/.cargo/git/checkouts/serde-json-0123456789abcdef/9f2c1aa/src/de.rs",
    ];
    assert_one_file(Origin::ThirdParty, "serde-json/src/de.rs", &serde);
    let core = [
        &format!("/rustc/{}/library/core/src/ptr/mod.rs", "a".repeat(40)),
        "/home/ann/.rustup/toolchains/stable/lib/rustlib/src/rust/library/core/src/ptr/mod.rs",
    ];
    assert_one_file(Origin::StandardLibrary, "library/core/src/ptr/mod.rs", &core);
    let module =
        ["/root/go/pkg/mod/example.org/x/log@v1.2.3/json/a.go", "example.org/x/log@v1.3.0/json/a.go"];
    assert_one_file(Origin::ThirdParty, "example.org/x/log/json/a.go", &module);
    let runtime =
        ["/usr/local/go/src/runtime/proc.go", "/usr/lib/go-1.22/src/runtime/proc.go", "runtime/proc.go"];
    assert_one_file(Origin::StandardLibrary, "runtime/proc.go", &runtime);
    let node =
        ["file:///app/node_modules/qs/lib/a.js", "/ci/node_modules/.pnpm/qs@6.1.0/node_modules/qs/lib/a.js"];
    assert_one_file(Origin::ThirdParty, "qs/lib/a.js", &node);
}

#[test]
fn look_alikes_of_libraries_are_the_project() {
    for path in
        ["/go/src/app/main.go", "/repo/python3/x.py", "/repo/bin/tool", "C:/work/python-shop/Lib/x.py"]
    {
        assert_eq!(classify(path), (Origin::Project, path.to_owned()));
    }
    for path in ["", "~", "<string>", "???"] {
        assert_eq!(classify(path), (Origin::None, path.to_owned()));
    }
}

#[test]
fn two_versions_of_a_crate_in_one_program_stay_apart() {
    let matched =
        matched(&["/c/registry/src/i/syn-1.0.0/src/a.rs: f@1\n/c/registry/src/i/syn-2.0.0/src/a.rs: f@1"]);
    assert_eq!(matched.shorts(), ["syn-1.0.0/src/a.rs", "syn-2.0.0/src/a.rs"]);
}

#[test]
fn checkouts_are_one_wherever_they_are() {
    let paths = [
        "/home/runner/work/shop/shop/shop/cart.py",
        "/builds/retail/shop/shop/cart.py",
        "/srv/ci/job-4711/src/shop/cart.py",
        r"D:\a\shop\shop\shop\cart.py",
        r"C:\Users\ann\code\shop\cart.py",
        "./shop/cart.py",
    ];
    assert_one_file(Origin::Project, "shop/cart.py", &paths);
}

#[test]
fn files_without_telling_names_follow_their_checkout() {
    let matched = matched(&[
        "/data/one/main.py: main@2\n/data/one/app/cart.py: pay@20\n/data/one/app/old.py: f@1",
        "/mnt/7/two/main.py: main@2\n/mnt/7/two/app/cart.py: pay@20",
    ]);
    assert_eq!(matched.shorts(), ["app/cart.py", "app/old.py", "main.py"]);
    assert_eq!(matched.matching.joined_roots, [["/data/one", "/mnt/7/two"]]);
}

#[test]
fn known_checkouts_of_one_repository_need_no_function_in_common() {
    let same =
        matched(&["/home/runner/work/shop/shop/utils.py: load@1", "/builds/retail/shop/utils.py: save@9"]);
    assert_eq!(same.shorts(), ["utils.py"]);
    let other = matched(&["/builds/retail/shop/utils.py: load@1", "/builds/retail/mail/utils.py: load@1"]);
    assert_eq!(other.shorts(), ["mail/utils.py", "shop/utils.py"]);
}

#[test]
fn a_thousand_checkouts_are_one() {
    let checkout =
        |n| input(&format!("/ci/{n}/cart.py: pay@{}\n/ci/{n}/tax/__init__.py: <module>@1", n % 7 + 1));
    let matched = matched_with(&(0..1000).map(checkout).collect::<Vec<_>>(), &[], true);
    assert_eq!(matched.shorts(), ["cart.py", "tax/__init__.py"]);
    assert_eq!(matched.matching.representative.iter().collect::<BTreeSet<_>>().len(), 2);
}

#[test]
fn namesakes_in_one_checkout_stay_apart() {
    let cases: [&[&str]; 4] = [
        &["/repo/a/utils.py: load@3 save@9 drop@12 keep@20\n/repo/b/utils.py: load@3 save@9 drop@12 keep@20"],
        &["/repo/a/utils.py: load@3 save@9", "/repo/b/utils.py: load@3 save@9"],
        &["a/utils.py: load@3 save@9 drop@12 keep@20", "b/utils.py: load@3 save@9 drop@12 keep@20"],
        &[
            "/repo/a/utils.py: load@3 save@9 drop@12 keep@20\n/repo/test_a.py: test@1",
            "/repo/b/utils.py: load@3 save@9 drop@12 keep@20\n/repo/test_b.py: test@1",
        ],
    ];
    for inputs in cases {
        let matched = matched(inputs);
        assert_eq!(matched.shorts()[..2], ["a/utils.py", "b/utils.py"]);
        assert!(matched.joins().is_empty());
    }
}

#[test]
fn unrelated_programs_stay_apart() {
    let matched = matched(&[
        "/srv/billing/main.py: <module>@1 main@3 charge@9 refund@20",
        "/opt/search/main.py: <module>@1 main@3 crawl@9 rank@20",
    ]);
    assert_eq!(matched.shorts(), ["billing/main.py", "search/main.py"]);
}

#[test]
fn a_relative_path_that_fits_two_files_joins_neither() {
    let matched = matched(&["/repo/a/utils.py: load@3\n/repo/b/utils.py: load@3", "utils.py: load@3"]);
    assert_eq!(matched.shorts(), ["a/utils.py", "b/utils.py", "utils.py"]);
}

#[test]
fn a_commonplace_relative_path_needs_another_file_to_vouch_for_it() {
    assert!(matched(&["main.py: main@1", "/repo/main.py: main@1"]).joins().is_empty());
    let both = matched(&["main.py: main@1\ntax.py: rate@1", "/repo/main.py: main@1\n/repo/tax.py: rate@1"]);
    assert_eq!(both.shorts(), ["main.py", "tax.py"]);
}

#[test]
fn an_installed_package_joins_its_checkout() {
    let matched = matched(&["/env/site-packages/shop/cart.py: pay@3", "/repo/src/shop/cart.py: pay@3"]);
    assert_eq!(matched.joins(), ["pay@3 pay@3"]);
    assert_eq!(matched.file("/env/site-packages/shop/cart.py").full, "/repo/src/shop/cart.py");
}

#[test]
fn a_project_file_named_like_a_library_file_gets_a_longer_path() {
    let matched = matched(&["/repo/enum.py: f@1", "/usr/lib/python3.11/enum.py: f@1"]);
    assert_eq!(matched.shorts(), ["/repo/enum.py", "python3.11/enum.py"]);
}

#[test]
fn overrides_join_whole_components_even_within_an_input() {
    let inputs = [input("/a/x.py: f@1\n/ab/x.py: f@1\nC:\\b\\x.py: f@1\n/a/deep/y.py: g@1")];
    let overrides = [("/a", "/src"), ("c:\\b\\", "/src/"), ("/a/deep", "")];
    let whole = matched_with(&inputs, &overrides, false);
    assert_eq!(whole.shorts(), ["/ab/x.py", "/src/x.py", "y.py"]);
    assert_eq!(whole.joins(), ["f@1 f@1"]);
    let inferred = matched_with(&inputs, &overrides, true);
    assert_eq!((&*inferred.file("/a/x.py").full, inferred.joins()), ("/src/x.py", whole.joins()));
}

#[test]
fn full_paths_join_nothing() {
    let inputs = [input("/usr/lib/python3.11/os.py: walk@9"), input("/usr/lib/python3.12/os.py: walk@9")];
    let matched = matched_with(&inputs, &[], false);
    assert_eq!(matched.shorts(), ["/usr/lib/python3.11/os.py", "/usr/lib/python3.12/os.py"]);
    assert!(matched.joins().is_empty());
}
