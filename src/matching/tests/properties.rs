use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Inputs from few enough paths and names that they collide in every way.
fn any_inputs() -> impl Strategy<Value = Vec<Vec<Function>>> {
    let roots = [
        "",
        "./",
        "/",
        "/ci/1/",
        "/ci/2/",
        "/ci/1/a/",
        "c:\\é\\",
        "/builds/g/r/",
        "/e/site-packages/",
        "/lib/python3.9/",
    ];
    let rests =
        ["cart.py", "a/cart.py", "b/cart.py", "a/../cart.py", "os.py", "<frozen os>", "~", "x.cc", ""];
    let names = ["pay", "tax", "A.pay", "B.pay", "__init__", "A.__init__", "<module>", "<lambda>", "", "é."];
    let line = prop_oneof![9 => 0..5_u32, 1 => Just(u32::MAX)];
    let function = (
        0..6_usize,
        select(rests.to_vec()),
        select(names.to_vec()),
        line,
        select(vec!["", "", "", "_Z1", "_Z2"]),
    );
    let input = (select(roots.to_vec()), select(roots.to_vec()), prop::collection::vec(function, 0..25));
    let input = input.prop_map(|(usual, rare, functions)| {
        let function = |(pick, rest, name, line, system_name): (usize, &str, &str, u32, &str)| {
            (format!("{}{rest}", if pick == 0 { rare } else { usual }), name.into(), line, system_name.into())
        };
        functions.into_iter().map(function).collect()
    });
    prop::collection::vec(input, 1..7)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_one_input_holds_apart_is_never_joined(inputs in any_inputs()) {
        let matched = matched_with(&inputs, &[], true);
        for input in &inputs {
            let functions: BTreeSet<_> = input.iter().collect();
            let classes: BTreeSet<_> = input.iter().map(|function| matched.representative(function)).collect();
            prop_assert_eq!(classes.len(), functions.len());
            let files: BTreeSet<_> = input.iter().map(|function| &function.0).collect();
            let shorts: BTreeSet<_> = files.iter().map(|file| &matched.file(file).short).collect();
            prop_assert_eq!(shorts.len(), files.len());
        }
    }

    #[test]
    fn classes_are_consistent_and_repeatable(inputs in any_inputs(), infer: bool, overridden: bool) {
        let overrides = &[("/ci/1", "/ci/2"), ("/builds", "")][..2 * usize::from(overridden)];
        let matched = matched_with(&inputs, overrides, infer);
        prop_assert_eq!(&matched.matching, &matched_with(&inputs, overrides, infer).matching);
        for function in &matched.functions {
            let representative = matched.representative(function);
            prop_assert_eq!(matched.representative(representative), representative);
            prop_assert_eq!(matched.file(&representative.0), matched.file(&function.0));
            prop_assert!(representative.1.ends_with(&function.1));
        }
        for (a, b) in matched.matching.files.iter().flat_map(|a| matched.matching.files.iter().map(move |b| (a, b))) {
            prop_assert_eq!(a.short == b.short, a == b);
        }
    }
}
