//! The route table.

use crate::ConfigError;

/// Paths that a server answers, for an HTTP framework to send to it.
///
/// It is exhaustive, so that no adapter can leave a new kind of path unserved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// This path.
    Exact(String),
    /// Every longer path that starts with this one, which ends in a slash.
    Below(String),
}

/// Which `T` serves each path. No two of them can have the same route.
///
/// ```
/// use mcp_foundation::http::Routes;
///
/// let mut routes = Routes::default();
/// routes.add("mcp_path", "/mcp", 1)?;
/// routes.add_below("files", "/files", 2)?;
/// assert_eq!(routes.find("/mcp/"), Some((&1, "")));
/// assert_eq!(routes.find("/files/a/b"), Some((&2, "a/b")));
/// assert!(routes.add("other_path", "/mcp", 3).is_err());
/// # Ok::<(), mcp_foundation::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Routes<T>(Vec<(Route, T)>);

impl<T> Default for Routes<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl Route {
    /// Checks that `path` needs no escaping in a URL, a header or HTML.
    ///
    /// # Errors
    /// If it does, or is not absolute. The error names `setting`.
    pub fn check_path(setting: &str, path: &str) -> Result<(), ConfigError> {
        let is_unreserved = |b: u8| b.is_ascii_alphanumeric() || b"-._~".contains(&b);
        let is_plain = |segment: &str| {
            !matches!(segment, "" | "." | "..") && segment.bytes().all(is_unreserved)
        };
        match path.strip_prefix('/') {
            Some(rest) if rest.split('/').all(is_plain) => Ok(()),
            _ => Err(ConfigError::new(
                setting,
                format!("`{path}` must be a plain path like `/a/b`, of letters, digits and `-._~`"),
            )),
        }
    }
}

impl<T> Routes<T> {
    /// Has `target` serve `path`, with or without a final slash. A redirect from one to the other
    /// would make clients drop their token.
    ///
    /// # Errors
    /// If the path is malformed or taken. The error names `setting`.
    pub fn add(&mut self, setting: &str, path: &str, target: T) -> Result<(), ConfigError> {
        self.insert(setting, path, Route::Exact(path.to_owned()), target)
    }

    /// Has `target` serve every path below `path`, unless another has that very path.
    ///
    /// # Errors
    /// If the path is malformed or taken. The error names `setting`.
    pub fn add_below(&mut self, setting: &str, path: &str, target: T) -> Result<(), ConfigError> {
        self.insert(setting, path, Route::Below(format!("{path}/")), target)
    }

    /// Has `target` serve all the routes of another table.
    ///
    /// # Errors
    /// If one of them is taken. The error names `setting`.
    pub fn merge<U>(
        &mut self,
        setting: &str,
        other: &Routes<U>,
        target: impl Fn() -> T,
    ) -> Result<(), ConfigError> {
        other.0.iter().try_for_each(|(route, _)| {
            let (Route::Exact(path) | Route::Below(path)) = route;
            self.insert(setting, path.trim_end_matches('/'), route.clone(), target())
        })
    }

    /// What serves `path`, and the part of the path that lies below its route.
    pub fn find<'a>(&self, path: &'a str) -> Option<(&T, &'a str)> {
        let bare = path.strip_suffix('/').unwrap_or(path);
        let exact = self.0.iter().find_map(|(route, target)| match route {
            Route::Exact(own) if own == bare => Some((target, "")),
            _ => None,
        });
        exact.or_else(|| {
            self.0.iter().find_map(|(route, target)| match route {
                Route::Below(parent) => Some((target, path.strip_prefix(parent)?)),
                Route::Exact(_) => None,
            })
        })
    }

    /// The routes to give an HTTP framework, which takes a final slash for another path.
    pub fn list(&self) -> Vec<Route> {
        let spellings = |(route, _): &(Route, T)| match route {
            Route::Exact(path) => vec![route.clone(), Route::Exact(format!("{path}/"))],
            Route::Below(_) => vec![route.clone()],
        };
        self.0.iter().flat_map(spellings).collect()
    }

    fn insert(
        &mut self,
        setting: &str,
        path: &str,
        route: Route,
        target: T,
    ) -> Result<(), ConfigError> {
        Route::check_path(setting, path)?;
        if self.0.iter().any(|(taken, _)| *taken == route) {
            let problem = format!("`{path}` is the path of another endpoint; choose another");
            return Err(ConfigError::new(setting, problem));
        }
        self.0.push((route, target));
        Ok(())
    }
}
