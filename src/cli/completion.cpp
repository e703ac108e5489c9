#include "cli/completion.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace snugnet::cli {
namespace {

struct NamedCommand {
  std::string words;  // such as "snugnet detector train"
  const CLI::App* app;
};

std::vector<NamedCommand> all_commands(const CLI::App& root) {
  std::vector<NamedCommand> commands = {{root.get_name(), &root}};
  for (size_t index = 0; index < commands.size(); ++index) {
    const NamedCommand parent = commands[index];
    for (const CLI::App* app : parent.app->get_subcommands({}))
      commands.push_back({parent.words + " " + app->get_name(), app});
  }
  return commands;
}

/// The values that help shows as a|b|c or as {a,b,c}, with blanks between them.
std::string choices_of(const CLI::Option& option) {
  std::string type = option.get_type_name();
  const size_t brace = type.find('{');
  if (brace != std::string::npos) {
    type = type.substr(brace + 1, type.find('}') - brace - 1);
  } else if (type.find('|') == std::string::npos) {
    return "";
  }
  std::ranges::replace(type, brace != std::string::npos ? ',' : '|', ' ');
  return type;
}

/// Where it offers nothing, the shell completes a file's name.
constexpr std::string_view bash_function = R"(
_snugnet() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=snugnet word words
  for word in "${COMP_WORDS[@]:1:$((COMP_CWORD - 1))}"; do
    if [[ -n $(_snugnet_words "$command $word options") ]]; then command="$command $word"; fi
  done
  if [[ $current == -* ]]; then
    words=$(_snugnet_words "$command options")
  elif [[ $previous == -* ]]; then
    words=$(_snugnet_words "$command $previous")
  else
    words=$(_snugnet_words "$command")
  fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}

complete -o default -F _snugnet snugnet
)";

std::string bash_script(const CLI::App& root) {
  std::string script = "_snugnet_words() {\n  case $1 in\n";
  const auto offer = [&script](const std::string& place, const std::string& words) {
    if (!words.empty()) script += fmt::format("    '{}') echo '{}' ;;\n", place, words);
  };
  for (const auto& [words, app] : all_commands(root)) {
    std::string next;
    std::string options;
    for (const CLI::App* command : app->get_subcommands({})) next += " " + command->get_name();
    for (const CLI::Option* option : app->get_options()) {
      if (option->nonpositional()) {
        options += " " + option->get_name();
        offer(words + " " + option->get_name(), choices_of(*option));
      } else {
        next += choices_of(*option);
      }
    }
    offer(words, next);
    offer(words + " options", options);
  }
  return script.append("  esac\n}\n").append(bash_function);
}

std::string zsh_script(const CLI::App& root) {
  return "autoload -U +X bashcompinit && bashcompinit\n\n" + bash_script(root);
}

std::string fish_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) quoted.append(letter == '\'' || letter == '\\' ? "\\" : "").push_back(letter);
  return quoted + "'";
}

std::string fish_script(const CLI::App& root) {
  const std::vector<NamedCommand> commands = all_commands(root);
  std::string known;
  for (const NamedCommand& command : commands) known += " " + fish_quoted(command.words);
  std::string script = fmt::format(R"(function __snugnet_in
  set -l command snugnet
  for word in (commandline -opc)
    contains -- "$command $word"{}; and set command "$command $word"
  end
  test "$command" = "$argv"
end

)",
                                   known);
  for (const NamedCommand& command : commands) {
    const auto offer = [&](const std::string& what, const std::string& help) {
      script +=
          fmt::format("complete -c snugnet -n '__snugnet_in {}'{} -d {}\n", command.words, what, fish_quoted(help));
    };
    for (const CLI::App* next : command.app->get_subcommands({}))
      offer(" -f -a " + next->get_name(), next->get_description());
    for (const CLI::Option* option : command.app->get_options()) {
      const std::string choices = choices_of(*option);
      const std::string values = choices.empty() ? "" : " -f -a " + fish_quoted(choices);
      if (option->nonpositional()) {
        const bool takes_value = option->get_items_expected_max() > 0;
        offer(" -l " + option->get_single_name() + (takes_value ? " -r" : "") + values, option->get_description());
      } else if (!choices.empty()) {
        offer(values, option->get_description());
      }
    }
  }
  return script;
}

}  // namespace

void add_completion_command(Program& program) {
  CLI::App& command = *program.app.add_subcommand("completion", "Prints a script that completes commands and options");
  const auto print = [&program](const std::string& shell) {
    if (shell == "bash") return program.print(bash_script(program.app));
    if (shell == "zsh") return program.print(zsh_script(program.app));
    if (shell == "fish") return program.print(fish_script(program.app));
    throw InputError("there is no completion for '" + shell + "'", "Choose bash, zsh or fish.");
  };
  const CLI::Option* shell =
      add_text(command, "SHELL", "bash|zsh|fish", "Your shell", [](const std::string&) {})->required();
  command.callback([print, shell] { print(shell->results().front()); });
  command.footer(
      "To use it, add a line to the file that your shell starts with:\n"
      "  ~/.bashrc                   source <(snugnet completion bash)\n"
      "  ~/.zshrc, after compinit    source <(snugnet completion zsh)\n"
      "  ~/.config/fish/config.fish  snugnet completion fish | source");
}

}  // namespace snugnet::cli
