# Fits each case of cases.R to study.csv, and prints one line per figure: case, name, values.
suppressMessages({library(MASS); library(sandwich); library(clubSandwich)})
study <- read.csv("study.csv", check.names = FALSE, stringsAsFactors = TRUE)
repeated <- study[rep(seq_len(nrow(study)), study$times), ]
tight <- glm.control(epsilon = 1e-15, maxit = 25)

# R takes its errors from the weights before its last step, so each fit is restarted at its answer.
settled <- function(fit) {
  for (again in 1:8) fit <- suppressWarnings(update(fit, start = coef(fit)))
  fit
}

show <- function(case, name, values) {
  if (is.numeric(values)) values <- sprintf("%.17g", values)
  cat(case, name, values, sep = "\t"); cat("\n")
}

# R measures R² from 0 in any formula with no intercept, even if adding one would change nothing.
centred <- function(fit) {
  with_one <- update(fit, . ~ . + 1)
  if (with_one$rank == fit$rank) with_one else fit
}

report <- function(case, fit, covariance, df) {
  estimate <- na.omit(coef(fit)); stderr <- sqrt(diag(covariance))[names(estimate)]
  show(case, "term", names(estimate))
  show(case, "estimate", estimate)
  show(case, "stderr", stderr)
  show(case, "p_value", 2 * pt(-abs(estimate / stderr), df))
  show(case, "lower", estimate - qt(0.975, df) * stderr)
  show(case, "upper", estimate + qt(0.975, df) * stderr)
  show(case, "log_likelihood", as.numeric(logLik(fit)))
  show(case, "aic", AIC(fit))
  show(case, "df_residual", df.residual(fit))
  if (inherits(fit, "glm")) show(case, "deviance", deviance(fit))
  else for (name in c("sigma", "r.squared", "adj.r.squared")) show(case, name, summary(centred(fit))[[name]])
  if (!is.null(fit$theta)) show(case, "theta", fit$theta)
  show(case, "fitted", fitted(fit))
  show(case, "leverage", hatvalues(fit))
  show(case, "cooks", cooks.distance(fit))
}

# The degrees of freedom are those of the test in R's own table of coefficients.
classic <- function(case, fit) {
  uses_t <- "t value" %in% colnames(coef(summary(fit)))
  report(case, fit, vcov(fit), if (uses_t) df.residual(fit) else Inf)
}
robust <- function(case, fit, covariance, df) {
  report(case, fit, covariance, if (inherits(fit, "glm")) Inf else df)
}

# CR2 of the unweighted linear model that is the fit's last step.
bias_reduced <- function(case, fit, clusters) {
  w <- if (inherits(fit, "glm")) fit$weights else weights(fit)
  root <- sqrt(if (is.null(w)) 1 else w)
  X <- root * model.matrix(fit); e <- root * residuals(fit, "working")
  step <- lm(e ~ 0 + X)
  tests <- coef_test(step, vcov = "CR2", cluster = clusters)
  show(case, "cr2", tests$SE)
  show(case, "satterthwaite", tests$df)
}

source("cases.R")

within <- lm(y ~ town + factor(school), study)
htz <- Wald_test(within, constrain_zero(2:3), "CR2", cluster = study$school)
show("hotelling", "town", c(htz$Fstat, htz$df_denom, htz$p_val))

small <- lm(y ~ x + sex, study); large <- lm(y ~ x * town + sex, study)
show("joint", "town", unlist(anova(small, large)[2, c("Df", "F", "Pr(>F)")]))
show("joint", "all terms", summary(large)$fstatistic[c("numdf", "value")])
