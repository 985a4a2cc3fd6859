use super::*;

const NONE: [&str; 0] = [];

/// The joins between inputs that each hold these functions of the same recorded file.
fn in_one_checkout(inputs: &[&str]) -> Vec<String> {
    let inputs: Vec<_> = inputs.iter().map(|held| input(&format!("/repo/shop/cart.py: {held}"))).collect();
    matched_with(&inputs, &[], true).joins()
}

/// The same with a checkout for each input.
fn across_checkouts(file: &str, inputs: &[&str]) -> Vec<String> {
    let checkout = |(n, held)| input(&format!("/builds/{n}/shop/{file}: {held}"));
    matched_with(&inputs.iter().enumerate().map(checkout).collect::<Vec<_>>(), &[], true).joins()
}

#[test]
fn namesakes_pair_in_line_order_though_one_takes_the_other_s_line() {
    let joins =
        across_checkouts("cart.py", &["__init__@4 __init__@9 pay@20", "__init__@9 __init__@14 pay@25"]);
    assert_eq!(joins, ["__init__@4 __init__@9", "__init__@9 __init__@14", "pay@20 pay@25"]);
}

#[test]
fn namesakes_follow_their_neighbours_where_the_counts_differ() {
    let joins = across_checkouts("cart.py", &["__init__@4 __init__@9 pay@20", "__init__@14 pay@25"]);
    assert_eq!(joins, ["__init__@9 __init__@14", "pay@20 pay@25"]);
}

#[test]
fn a_generic_name_does_not_move_past_another_function() {
    assert_eq!(across_checkouts("cart.py", &["__init__@4 pay@20", "pay@22 __init__@30"]), ["pay@20 pay@22"]);
}

#[test]
fn two_commits_in_one_checkout_match() {
    assert_eq!(in_one_checkout(&["add@1 pay@10", "add@1 pay@14"]), ["pay@10 pay@14"]);
    let joins = in_one_checkout(&["<module>@1 __init__@3 pay@10", "<module>@2 __init__@5 pay@14 tax@30"]);
    assert_eq!(joins, ["<module>@1 <module>@2", "__init__@3 __init__@5", "pay@10 pay@14"]);
    assert_eq!(in_one_checkout(&["a@1 b@5 c@9", "a@2 b@6 c@10 d@20"]), ["a@1 a@2", "b@5 b@6", "c@9 c@10"]);
}

#[test]
fn tests_of_one_commit_that_call_different_namesakes_do_not_match() {
    assert_eq!(in_one_checkout(&["__init__@4", "__init__@9"]), NONE);
    assert_eq!(in_one_checkout(&["save@4 total@30", "save@9 total@30"]), NONE);
    assert_eq!(in_one_checkout(&["__init__@2 area@5", "__init__@9 area@12 scale@15"]), NONE);
    assert_eq!(in_one_checkout(&["Cart.total@4 add@20", "Cart.total@8"]), NONE);
    let tests = ["/r/cart.py: save@4\n/r/test_a.py: test@1", "/r/cart.py: save@9\n/r/test_b.py: test@1"];
    assert_eq!(matched(&tests).joins(), NONE);
    assert_eq!(in_one_checkout(&["save@4", "save@9", "save@4 save@9"]), NONE);
}

#[test]
fn nothing_moves_above_a_function_that_stayed() {
    let joins = across_checkouts("cart.py", &["__init__@4 save@6 total@30", "__init__@9 save@11 total@30"]);
    assert_eq!(joins, ["total@30 total@30"]);
}

#[test]
fn runners_that_share_the_tests_of_one_commit_see_no_edit() {
    let joins = across_checkouts("cart.py", &["total@1 save@4 save@9", "total@1 save@9 save@15"]);
    assert_eq!(joins, ["save@9 save@9", "total@1 total@1"]);
    assert_eq!(across_checkouts("t.py", &["a@1 b@2 c@3 d@4 same@5", "e@11 f@12 g@13 h@14 same@15"]), NONE);
}

#[test]
fn many_moves_outweigh_a_function_that_stayed() {
    let joins = across_checkouts("cart.py", &["a@1 b@3 c@5 d@7 e@9 z@30", "a@2 b@4 c@6 d@8 e@10 z@30"]);
    assert_eq!(joins, ["a@1 a@2", "b@3 b@4", "c@5 c@6", "d@7 d@8", "e@9 e@10", "z@30 z@30"]);
}

#[test]
fn the_tests_of_each_commit_are_taken_together() {
    let matched = matched(&[
        "/ci/1/cart.py: __init__@4 add@6",
        "/ci/1/cart.py: __init__@9 pay@12",
        "/ci/2/cart.py: __init__@9 add@11",
        "/ci/2/cart.py: __init__@14 pay@17",
    ]);
    let joins = ["__init__@4 __init__@9", "__init__@9 __init__@14", "add@6 add@11", "pay@12 pay@17"];
    assert_eq!(matched.joins(), joins);
}

#[test]
fn a_qualified_name_matches_the_only_bare_one_and_is_shown() {
    let matched =
        matched(&["/repo/cart.py: checkout@12", "/repo/cart.py: Cart.checkout", "/repo/cart.py: checkout"]);
    assert_eq!(matched.joins(), ["Cart.checkout@0 checkout@0 checkout@12"]);
    assert_eq!(in_one_checkout(&["Cart.checkout", "checkout"]), NONE);
    assert!(matched.functions.iter().all(|function| matched.representative(function).1 == "Cart.checkout"));
}

#[test]
fn a_name_that_fits_two_matches_neither() {
    assert_eq!(in_one_checkout(&["run@4 run@9", "A.run"]), NONE);
    assert_eq!(in_one_checkout(&["run@4", "A.run B.run"]), NONE);
    assert_eq!(in_one_checkout(&["run@4", "A.run", "B.run"]), NONE);
    assert_eq!(in_one_checkout(&["run@4", "run A.run"]), NONE);
    assert_eq!(in_one_checkout(&["A.run@4", "B.run@4"]), NONE);
}

#[test]
fn lines_and_whole_names_settle_what_fits_two() {
    assert_eq!(in_one_checkout(&["run@4 run@9", "A.run@4 B.run@9"]), ["A.run@4 run@4", "B.run@9 run@9"]);
    assert_eq!(in_one_checkout(&["A.run B.run", "A.run@4 B.run@9"]), ["A.run@0 A.run@4", "B.run@0 B.run@9"]);
}

#[test]
fn overloads_stay_apart_and_each_follows_its_symbol() {
    assert_eq!(across_checkouts("tax.cc", &["add@4=_Z3addi", "add@4=_Z3addd"]), NONE);
    let joins = across_checkouts("tax.cc", &["add@4=_Z3addi add@9=_Z3addd", "add@5=_Z3addd add@20=_Z3addi"]);
    assert_eq!(joins, ["add@4 add@20", "add@5 add@9"]);
}

#[test]
fn rust_hashes_do_not_matter() {
    let builds =
        ["shop::tax@4=_ZN4shop3tax17h0123456789abcdefE", "shop::tax@6=_ZN4shop3tax17hfedcba9876543210E"];
    assert_eq!(across_checkouts("tax.rs", &builds), ["shop::tax@4 shop::tax@6"]);
    assert_eq!(across_checkouts("tax.rs", &["tax::h0123456789abcdef", "tax::hfedcba9876543210"]).len(), 1);
}

#[test]
fn functions_without_a_real_file_are_left_alone() {
    assert_eq!(
        matched(&["<string>: __init__@2 f@3\n~: len", "<string>: __init__@3 f@4\n~: a.len"]).joins(),
        NONE
    );
}
