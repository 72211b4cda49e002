use super::*;

/// Creates `files`, and searches with their directory as the working directory. Returns the
/// relative path of each header.
fn search(files: &[(&str, &str)], source: &str, options: &str) -> (Vec<String>, Includes) {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path().canonicalize().unwrap();
    for (name, contents) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), contents).unwrap();
    }
    let includes = find_includes(&[source.as_bytes()], options.as_bytes(), &root);
    let describe = |header: &Header| {
        assert_eq!(header.contents, fs::read(&header.path).unwrap());
        header.path.strip_prefix(&root).unwrap().display().to_string()
    };
    (includes.headers.iter().map(describe).collect(), includes)
}

#[test]
fn finds_a_directive_in_any_spelling() {
    for source in [
        "#include \"a.h\"",
        "\u{feff}#include<a.h>",
        "int x;\r  # /* \n */ include /**/ <a.h>",
        "#inc\\\r\nlude \"a\\ \n.h\"",
        "%:include_next <a.h>",
        "#if defined(__has_include) && __has_include ( <a.h> )",
        "char *s = \"/*\\\"\"; char c = '\"';\n#import \"a.h\"",
        "#if 0\nit's /*\n#endif\n#embed \"a.h\"",
        "#warning see src/*\n#include <.//a.h>",
    ] {
        let (paths, includes) = search(&[("a.h", "")], source, "");
        assert_eq!((paths, includes.uncertainty), (vec!["a.h".into()], None), "{source}");
    }
}

#[test]
fn ignores_comments_and_literals() {
    let source = "// \\\n#include <a.h>\n/*\n#include X\n*/ char *s = \"#include <a.h> __TIME__\"; a##include __ TIM";
    assert_eq!(search(&[("a.h", "")], source, "").1, Includes::default());
}

#[test]
fn reads_each_form_of_option() {
    for options in [
        "-I \"x y\" -include a.h",
        "-DA -I\"x y\" -imacrosa.h -cl-std=CL2.0 -Werror",
        "-D A=1 -isystem 'x y' -include a.h",
        "-Ix\\ y -include \"a.h\"",
    ] {
        let (paths, includes) = search(&[("x y/a.h", "")], "", options);
        assert_eq!((paths, includes.uncertainty), (vec!["x y/a.h".into()], None), "{options}");
    }
}

#[test]
fn follows_headers_through_a_cycle_and_lists_shadowed_candidates() {
    let files = [
        ("two/sub/a.h", "#include \"b.h\""),
        ("two/sub/b.h", "#include \"../sub/b.h\""),
        ("one/b.h", "shadowed"),
    ];
    let (paths, includes) = search(&files, "#include <sub/a.h>", "-Ione -Itwo");
    assert_eq!(paths, ["two/sub/a.h", "two/sub/b.h", "one/b.h", "two/sub/b.h"]);
    assert_eq!(includes.headers[1].name, Path::new("b.h"));
    assert_eq!(includes.headers[1].includer_index, Some(0));
    assert_eq!(includes.uncertainty, None);
}

#[test]
fn finds_a_header_whose_name_macros_compute() {
    const MACROS: &str = "#define QUOTE(x) # x\n#define STRING(x) QUOTE(x)\n\
        #define PASTE(x, y) x ## y\n#define JOIN( x,y ) PASTE(x, y) /* \n */\n";
    for (source, options, expected) in [
        ("#include NAME", "-DNAME=<dir/a1.h>", "dir/a1.h"),
        ("#include NAME // a comment", "-D NAME=\"dir/a1.h\"", "dir/a1.h"),
        ("#include NAME", "-DNAME=\\\"dir/a1.h\\\"", "dir/a1.h"),
        ("#include S(PATH/a1.h)", "-D PATH=\"dir\" -D X(x)=#x -D S(x)=X(x)", "dir/a1.h"),
        ("#include STRING( dir/JOIN(a, ONE).h )", "-DONE", "dir/a1.h"),
        ("#include STRING(JOIN(JOIN(, d), JOIN(ir, ))/a1.h)", "", "dir/a1.h"),
        ("#define ALIAS STRING\n#define GET() dir\n#include ALIAS (GET()/a1.h)", "", "dir/a1.h"),
        ("#define dir other\n#include QUOTE(dir/a1.h)", "", "dir/a1.h"),
        ("#define VERSION(h) STRING(h/2.h)\n#include VERSION(dir)", "", "dir/2.h"),
        ("#define EMPTY\n#include STRING(é  EMPTY (1,2).h)", "", "é (1,2).h"),
    ] {
        let (paths, includes) = search(&[(expected, "")], &[MACROS, source].concat(), options);
        assert_eq!((paths, includes.uncertainty), (vec![expected.into()], None), "{source}");
    }
}

#[test]
fn expands_each_definition_in_each_header_and_lists_the_identifiers() {
    let files = [
        ("names.h", "#if A\n#define NEXT <a.h>\n#else\n#define NEXT \"b.h\"\n#endif"),
        ("a.h", ""),
        ("b.h", "#include UNDEFINED"),
    ];
    let (paths, includes) = search(&files, "#include FIRST\n#include NEXT", "-DFIRST=<names.h>");
    assert_eq!((paths.join(" "), includes.uncertainty), ("names.h a.h b.h".into(), None));
    assert_eq!(includes.name_identifiers.join(&b' '), b"FIRST names h NEXT a UNDEFINED");
}

#[test]
fn reports_what_cannot_be_proved() {
    for (source, options, expected) in [
        ("#include \"time.h\"", "", Uncertainty::TimeMacro),
        ("PASTE(_, _DA, TE__)", "-DPASTE(a,b,c)=a##b##c", Uncertainty::TimeMacro),
        ("", "-unknown -DNOW=__DATE__", Uncertainty::TimeMacro),
        ("__TIME__\n#include NAME\n__TIME__", "-DNAME=a.NAME", Uncertainty::MacroInclude),
        ("#define HAS __has_include\n", "", Uncertainty::MacroInclude),
        ("#define LIST(...) #__VA_ARGS__\n#include LIST(a.h)", "", Uncertainty::MacroInclude),
        ("#define HAS(name) __has_include(name)", "", Uncertainty::MacroInclude),
        ("??=include <a.h>", "", Uncertainty::AmbiguousSyntax),
        ("R\"(\" /* )\"", "", Uncertainty::AmbiguousSyntax),
        ("", "@options.txt", Uncertainty::UnknownOption),
        ("", "-include-pch a.pch", Uncertainty::UnknownOption),
        ("#include </dev/null>", "", Uncertainty::UnreadableHeader),
    ] {
        let includes = search(&[("time.h", "__TI\\\nME__")], source, options).1;
        assert_eq!(includes.uncertainty, Some(expected), "{source} {options}");
    }
}

#[test]
fn finds_the_name_of_the_first_kernel() {
    for (source, expected) in [
        ("/* kernel void no */ void f(); __kernel void yes() {} kernel void no() {}", Some("yes")),
        ("kernel __attribute__((a(1))) void __attribute__((b(2))) yes()", Some("yes")),
        ("kernel void \"../no\"", None),
        ("void f() {}", None),
    ] {
        assert_eq!(
            find_first_kernel_name(source.as_bytes()),
            expected.map(str::as_bytes),
            "{source}"
        );
    }
}
