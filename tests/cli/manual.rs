//! The manual's example gives the output that the README shows.

mod pocl {
    use std::fs;

    use crate::support::{Build, Run, TestEnvironment, get_project_root};

    #[test]
    fn the_readme_shows_the_real_findings() {
        let environment = TestEnvironment::with_pocl();
        let program = Build::new("blur").file("examples/blur.c").with_any_opencl().finish();
        let readme = fs::read_to_string(get_project_root().join("README.md")).unwrap();
        for (subcommand, arguments) in [("check", &["1000"][..]), ("record", &[])] {
            let output =
                environment.clshim(&[subcommand]).arg(&program).args(arguments).run().stderr;
            let example = readme.split_once(&format!("$ clshim {subcommand} ")).unwrap().1;
            let lines: Vec<_> = example.lines().skip(1).take_while(|&line| line != "```").collect();
            assert_eq!(lines.len(), 4);
            // A line with a location also has a directory or a time, which vary.
            for line in lines.into_iter().filter(|line| !line.contains("saving")) {
                let expected = line.find("blur.c:").map_or(line, |index| &line[index..]);
                assert!(output.contains(expected), "{expected}: {output}");
            }
        }
    }
}
