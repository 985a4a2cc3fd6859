//! Java, and the other languages of the JVM. Profilers write `.` or `/` between the parts of a package.

use std::borrow::Cow;

use super::{Origin, is_identifier};

/// The JDK's binaries, by their names up to a dot, a dash or a digit.
pub(super) const RUNTIME: &str = "java libjvm libjava libjli libjimage libnio";
const STANDARD: &str = "java javax jdk sun com.sun kotlin scala";
/// A class does not say which jar it is from. These publish libraries, and any other package counts as the project's.
const PUBLISHERS: &str = "akka ch.qos clojure com.amazonaws com.fasterxml com.google com.mysql com.zaxxer groovy io.grpc \
    io.micrometer io.netty io.opentelemetry io.quarkus io.reactivex io.undertow io.vertx jakarta junit kotlinx \
    net.bytebuddy okhttp3 okio org.apache org.codehaus org.eclipse org.glassfish org.gradle org.hibernate org.jboss \
    org.junit org.mockito org.openjdk org.postgresql org.slf4j org.springframework org.testng reactor software.amazon";
/// In the name of a class that was generated at run time, a counter or a random word follows these.
const GENERATED: &str = "$$Lambda $Proxy jdk.proxy jdk/proxy GeneratedMethodAccessor ConstructorAccessor CGLIB$$ \
    ByGuice$$ $ByteBuddy$ $MockitoMock$ $HibernateProxy$";

/// Whether the number between two parts of a name is the compiler's: `Shop.lambda$run$1`, or `Shop$2.run` of a
/// class without a name.
pub(super) fn counts(before: &str, after: &str) -> bool {
    (before.ends_with('$') || before.ends_with("$lambda-"))
        && (after.is_empty() || after.starts_with(['.', '$', '(']))
}

/// A frame without async-profiler's mark of how it was compiled, and whether that says that it was inlined.
pub(crate) fn without_tier(frame: &str) -> (&str, bool) {
    match frame.as_bytes() {
        [_, .., b'_', b'[', tier @ (b'j' | b'i' | b'0' | b'1'), b']'] => {
            (&frame[..frame.len() - 4], *tier == b'i')
        }
        _ => (frame, false),
    }
}

/// A class or a method without what differs from run to run: `Shop$$Lambda$5/0x0000000800c01000.apply` is
/// `Shop$$Lambda.apply`.
pub(crate) fn without_run_marks(name: &str) -> Cow<'_, str> {
    let mut name = Cow::Borrowed(name);
    // Most names are turned away by a search for single bytes, which is much the faster.
    let is_mark = |at: usize| name[at..].starts_with('$') || name[at..].starts_with("Accessor");
    if !memchr::memchr2_iter(b'$', b'A', name.as_bytes()).any(is_mark) {
        return name;
    }
    for mark in GENERATED.split(' ') {
        let Some(start) = name.find(mark).map(|start| start + mark.len()) else { continue };
        let rest = &name[start..];
        let length = match mark.ends_with('$') {
            true => rest.bytes().take_while(u8::is_ascii_alphanumeric).count(),
            false => marked_number(rest, &["$", ""], u8::is_ascii_digit),
        };
        name.to_mut().replace_range(start..start + length, "");
    }
    // A hidden class ends in its address, its hash, or both.
    let hidden = ["$$Lambda", "LambdaForm$"].iter().find_map(|mark| name.find(mark));
    let after_class = hidden.or_else(|| name.find("0x0")?.checked_sub(1));
    if let Some(start) = after_class.and_then(|from| Some(from + name.get(from..)?.find(['/', '.', '+'])?)) {
        let address = marked_number(&name[start..], &["/0x", ".0x", "+0x"], u8::is_ascii_hexdigit);
        let hash = marked_number(&name[start + address..], &["/", "."], u8::is_ascii_digit);
        name.to_mut().replace_range(start..start + address + hash, "");
    }
    name
}

/// The length of one of the marks and a number at the start of a text, or 0.
fn marked_number(text: &str, marks: &[&str], is_digit: fn(&u8) -> bool) -> usize {
    let Some(rest) = marks.iter().find_map(|mark| text.strip_prefix(mark)) else { return 0 };
    let length = rest.bytes().take_while(is_digit).count();
    if length == 0 { 0 } else { text.len() - rest.len() + length }
}

/// `Shop.price(Ljava/lang/String;I)J` as `Shop.price`. async-profiler writes `|` for the `;`.
pub(super) fn without_descriptor(name: &str) -> &str {
    let is_type = |text: &str| match text.trim_start_matches('[').as_bytes() {
        [letter] => b"BCDFIJSVZ".contains(letter),
        [b'L', .., b';' | b'|'] => true,
        _ => false,
    };
    let split = name.split_once('(').and_then(|(method, rest)| Some((method, rest.split_once(')')?.1)));
    split
        .filter(|(method, result)| method.contains('.') && is_type(result))
        .map_or(name, |(method, _)| method)
}

/// The package and the outermost class of a method: `shop/cart` and `Cart` for `shop/cart/Cart$Line.total`.
fn split_class(name: &str) -> Option<(&str, &str)> {
    // The JVM's own list for perf starts with the type of the result.
    let name = name.split('(').next()?;
    let (class, _method) = name.split_once(' ').map_or(name, |(_, name)| name).rsplit_once('.')?;
    let class = class.split('$').next()?;
    let (package, class) = class.rsplit_once(['.', '/']).unwrap_or(("", class));
    let is_package = package.starts_with(char::is_lowercase) && package.split(['.', '/']).all(is_identifier);
    let is_class = class.starts_with(char::is_uppercase) && is_identifier(class);
    (is_class && (is_package || package.is_empty())).then_some((package, class))
}

/// Whose a method is, and its package, which may be empty.
pub(super) fn package(name: &str) -> Option<(Origin, &str)> {
    let (package, _) = split_class(name)?;
    let dotted = package.replace('/', ".");
    let is_below =
        |root| dotted.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let origin = if STANDARD.split(' ').any(is_below) {
        Origin::StandardLibrary
    } else if PUBLISHERS.split(' ').any(is_below) {
        Origin::ThirdParty
    } else {
        Origin::Project
    };
    Some((origin, package))
}

/// The file that a method is in by Java's convention: `shop/cart/Cart.java`.
pub(crate) fn source_file(name: &str) -> Option<String> {
    let (package, class) = split_class(name)?;
    Some(format!("{}/{class}.java", package.replace('.', "/")).trim_start_matches('/').into())
}
