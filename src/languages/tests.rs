use super::javascript::Compiled;
use super::*;

#[test]
fn only_a_compilers_numbers_are_taken_out() {
    for (name, file, family, numbers) in [
        ("main.run2.func2.1", "a.go", "main.run2.func.", &[2, 1][..]),
        ("main.(*Cart).Add.gowrap1", "", "main.(*Cart).Add.gowrap", &[1]),
        ("shop.Shop.lambda$run$12", "", "shop.Shop.lambda$run$", &[12]),
        ("shop.Shop$2.run", "", "shop.Shop$.run", &[2]),
        (
            "shop::apply<u32, shop::run::{closure_env#1}>",
            "a.rs",
            "shop::apply<u32, shop::run::{closure_env#}>",
            &[1],
        ),
        ("run::{lambda(int)#3}::operator()", "a.cc", "run::{lambda(int)#}::operator()", &[3]),
        ("run::$_0::operator()", "", "run::$_::operator()", &[0]),
    ] {
        let expected = Numbered { family: family.into(), numbers: numbers.into() };
        assert_eq!(Numbered::of(name, file), Some(expected));
    }
    for (name, file) in [
        ("main.func1", "a.go"),
        ("a.B.func1", "a.py"),
        ("load$1", "a.js"),
        ("a.b.func1x", ""),
        ("sha256", ""),
    ] {
        assert_eq!(Numbered::of(name, file), None, "{name}");
    }
}

#[test]
fn a_short_name_loses_arguments_and_descriptors_and_nothing_else() {
    for (name, expected) in [
        ("std::vector<int, std::allocator<int> >::emplace_back<int&>", "std::vector::emplace_back"),
        ("std::operator<< <std::char_traits<char> >", "std::operator<<"),
        ("Ptr<A>::operator->", "Ptr::operator->"),
        ("Less<A>::operator()<int>", "Less::operator()"),
        ("shop::total::<fn(u8) -> u32>", "shop::total"),
        ("<alloc::vec::Vec<T> as core::ops::Drop>::drop", "<alloc::vec::Vec as core::ops::Drop>::drop"),
        ("core::slice::<impl [T]>::sort<u8>", "core::slice::<impl [T]>::sort"),
        ("shop/Shop.<init>(Ljava/lang/String|I)V", "shop/Shop.<init>"),
    ] {
        assert_eq!(short(name), expected);
    }
    for name in [
        "<module>",
        "f.<locals>.<lambda>",
        "<method 'a' of 'b' objects>",
        "a<b",
        "A::operator<=>",
        "f(int)",
        "Integer#<=>",
        "<b>bold</b>",
        "Version<=>",
    ] {
        assert_eq!(short(name), name);
    }
}

#[test]
fn a_name_tells_its_package() {
    for (name, expected) in [
        ("java/util/HashMap$Node.get", Some((Origin::StandardLibrary, "java/util"))),
        ("io.netty.channel.Channel.read", Some((Origin::ThirdParty, "io.netty.channel"))),
        ("io/netty/Channel.read", Some((Origin::ThirdParty, "io/netty"))),
        ("long shop.Shop.price(int, java.lang.String)", Some((Origin::Project, "shop"))),
        ("sort.IntSlice.Less", Some((Origin::StandardLibrary, "sort"))),
        ("net/http.HandlerFunc.ServeHTTP", Some((Origin::StandardLibrary, "net/http"))),
        ("example.org/log.(*Logger).Print", Some((Origin::None, "example.org/log"))),
        ("main.run.func1", Some((Origin::Project, "main"))),
        ("<core::ops::Range<A> as core::iter::Iterator>::next", Some((Origin::StandardLibrary, "core"))),
        ("tokio::runtime::park", Some((Origin::None, "tokio"))),
        ("libc.so.6+0x1234", None),
        ("main", None),
    ] {
        assert_eq!(package(name), expected, "{name}");
    }
}

#[test]
fn a_generated_class_has_one_name_in_every_run() {
    for (name, expected) in [
        ("Shop$$Lambda$5/0x0000000800c01000.apply", "Shop$$Lambda.apply"),
        ("Shop$$Lambda$5/1831932724.apply", "Shop$$Lambda.apply"),
        ("Shop$$Lambda.0x00007f10c4002a08.accept", "Shop$$Lambda.accept"),
        ("shop/Shop$$Lambda$87+0x00007f5b.1234", "shop/Shop$$Lambda"),
        ("java/lang/invoke/LambdaForm$MH/0x0000000800c01000", "java/lang/invoke/LambdaForm$MH"),
        ("jdk.proxy2.$Proxy17.find", "jdk.proxy.$Proxy.find"),
        (
            "jdk.internal.reflect.GeneratedMethodAccessor12.invoke",
            "jdk.internal.reflect.GeneratedMethodAccessor.invoke",
        ),
        ("Shop$$EnhancerBySpringCGLIB$$1a2b3c.pay", "Shop$$EnhancerBySpringCGLIB$$.pay"),
        ("Shop$ProxyFactory.make", "Shop$ProxyFactory.make"),
        ("Shop$1.lambda$run$2", "Shop$1.lambda$run$2"),
    ] {
        assert_eq!(java::without_run_marks(name), expected);
    }
}

#[test]
fn every_tier_of_v8_gives_the_same_function() {
    for (symbol, name, url, line, column) in [
        ("JS:~total /srv/shop/cart.js:9:15", "total", "/srv/shop/cart.js", 9, 15),
        ("JS:*'total /srv/shop/cart.js:9:15", "total", "/srv/shop/cart.js", 9, 15),
        ("LazyCompile:*get total /srv/my shop/cart.js:9", "get total", "/srv/my shop/cart.js", 9, 0),
        ("JS:^ node:internal/main:1:1", "(anonymous)", "node:internal/main", 1, 1),
        ("LazyCompile:*total", "total", "", 0, 0),
    ] {
        assert_eq!(Compiled::parse(symbol), Some(Compiled { name, url, line, column }));
    }
    assert_eq!(Compiled::parse("Function::call"), None);
}
