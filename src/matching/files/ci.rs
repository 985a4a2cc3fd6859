//! Where continuous-integration services check out a repository.

/// `*` is any one directory. `@` is one that has the repository's name.
const LAYOUTS: [&str; 15] = [
    "/home/runner/work/*/@",
    "/Users/runner/work/*/@",
    "/__w/*/@",
    "D:/a/*/@",
    "/github/workspace",
    "/builds/*/@",
    "/home/gitlab-runner/builds/*/*/*/@",
    "/home/circleci/project",
    "/home/travis/build/*/@",
    "/home/vsts/work/*/s",
    "/var/lib/jenkins/workspace/*",
    "/var/jenkins_home/workspace/*",
    "/var/lib/buildkite-agent/builds/*/*/@",
    "/opt/atlassian/pipelines/agent/build",
    "/codebuild/output/*/src",
];

/// A file in a checkout of a known layout.
#[derive(Clone, Copy)]
pub(super) struct CiFile<'a> {
    pub repository: Option<&'a str>,
    /// The path below the checkout.
    pub rest: &'a str,
}

pub(super) fn checkout(path: &str) -> Option<CiFile<'_>> {
    let starts_alike = |layout: &&str| layout.as_bytes().get(..3) == path.as_bytes().get(..3);
    LAYOUTS.into_iter().filter(starts_alike).find_map(|layout| in_layout(path, layout))
}

fn in_layout<'a>(path: &'a str, layout: &str) -> Option<CiFile<'a>> {
    let mut rest = path;
    let mut repository = None;
    for expected in layout.split('/') {
        let (name, below) = rest.split_once('/')?;
        match expected {
            // Azure Pipelines checks out to `s`, below directories like those of GitHub Actions.
            "@" => repository = Some(name).filter(|&name| name != "s"),
            _ if expected == "*" || expected == name => {}
            _ => return None,
        }
        rest = below;
    }
    Some(CiFile { repository, rest })
}
