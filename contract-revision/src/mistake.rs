//! What can be wrong with a declaration.

use std::collections::BTreeMap;
use std::fmt;

/// Every mistake in a contract's declarations.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ContractError {
    /// At least one.
    pub mistakes: Vec<Mistake>,
}

impl fmt::Display for ContractError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.mistakes.iter().map(Mistake::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for ContractError {}

/// One problem, and the declaration that has it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{noun} `{name}`: {problem}")]
#[non_exhaustive]
pub struct Mistake {
    /// What was declared: `action`, `view`, `bucket` and so on.
    pub noun: &'static str,
    /// Its path, name or URI.
    pub name: String,
    /// What is wrong with it.
    pub problem: Problem,
}

/// What is wrong with one declaration, and how to mend it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// A field has the wrong form.
    #[error("its {field} must be {expected}")]
    Invalid {
        /// Which field.
        field: &'static str,
        /// The form that it needs.
        expected: &'static str,
    },
    /// Two declarations have one name.
    #[error("it is declared twice; rename or remove one")]
    Duplicate,
    /// An action's path spells the digest name of another.
    #[error("its tool name is also that of `{0}`; rename one")]
    NameTaken(String),
    /// A type contains itself, so its schema cannot be inlined.
    #[error(
        "the type `{0}` is recursive, which some model providers refuse; \
         flatten it, or allow it with `recursive_arguments()` on the action's handle"
    )]
    RecursiveType(String),
    /// An argument has a name that makes Anthropic's API refuse the whole request.
    #[error(
        "some model providers refuse the name of its argument `{0}`; \
         use 1 to 64 ASCII letters, digits, `_`, `-` and `.`"
    )]
    UnportableArgument(String),
    /// A pattern is not an ECMA-262 regular expression under the `u` flag.
    #[error(
        "JavaScript clients cannot compile its pattern `{pattern}` ({reason}); \
         write it as `new RegExp(pattern, \"u\")` takes it, with no flags and no needless backslash"
    )]
    UnportablePattern {
        /// The pattern.
        pattern: String,
        /// What is wrong with it.
        reason: String,
    },
    /// The arguments are an enum, or a struct with one flattened into it.
    #[error(
        "its arguments have `{0}` at the root, which some model providers refuse; \
         put the enum in a field of a struct"
    )]
    RootChoice(&'static str),
    /// The arguments are not a JSON object.
    #[error(
        "its arguments must be an object: a struct with named fields, `()`, \
         or a schema with `\"type\": \"object\"`"
    )]
    ArgumentsNotAnObject,
    /// A query is marked destructive.
    #[error("a query cannot be destructive; make it a mutation")]
    DestructiveQuery,
    /// A further member would replace one that the action's fields produce.
    #[error("`{0}` comes from the action's own fields; set it there")]
    OwnMember(&'static str),
    /// An action is bound to a view that the contract lacks.
    #[error("it is bound to the view `{0}`, which is not declared")]
    UnknownView(String),
    /// Two steps of a workflow have one name.
    #[error("it has two steps named `{0}`")]
    DuplicateStep(String),
    /// A workflow's step needs one that does not exist.
    #[error("its step `{step}` needs `{needs}`, which is not one of its steps")]
    UnknownStep {
        /// The step that has the need.
        step: String,
        /// The name that matches no step.
        needs: String,
    },
    /// A workflow's steps wait for each other. The first and last names are the same.
    #[error("its steps wait for each other: {}", .0.join(" needs "))]
    Cycle(Vec<String>),
    /// JSON is nested past the limit.
    #[error("its JSON is nested more than {} levels deep", crate::json::MAX_DEPTH)]
    TooDeep,
}

impl Problem {
    pub(crate) const fn invalid(field: &'static str, expected: &'static str) -> Self {
        Self::Invalid { field, expected }
    }
}

/// Gathers mistakes, so that one build reports them all.
#[derive(Default)]
pub(crate) struct Mistakes(Vec<Mistake>);

impl Mistakes {
    pub(crate) fn add(&mut self, noun: &'static str, name: &str, problem: Problem) {
        let name = name.into();
        self.0.push(Mistake {
            noun,
            name,
            problem,
        });
    }

    /// Indexes the declarations that pass `check` by name, and notes the others.
    pub(crate) fn index<T>(
        &mut self,
        noun: &'static str,
        declared: Vec<T>,
        name: impl Fn(&T) -> &str,
        check: impl Fn(&mut T) -> Result<(), Problem>,
    ) -> BTreeMap<String, T> {
        let mut index = BTreeMap::new();
        for mut declaration in declared {
            let name = name(&declaration).to_owned();
            if let Err(problem) = check(&mut declaration) {
                self.add(noun, &name, problem);
            } else if index.insert(name.clone(), declaration).is_some() {
                self.add(noun, &name, Problem::Duplicate);
            }
        }
        index
    }

    pub(crate) fn finish(self) -> Result<(), ContractError> {
        match self.0 {
            mistakes if mistakes.is_empty() => Ok(()),
            mistakes => Err(ContractError { mistakes }),
        }
    }
}
