# loader.rb FILE [ARG...]: runs FILE as if it lay in the working directory, which cannot hold it.
$0 = ARGV.shift
File.open($0).then do |script|
  Object.const_set(:DATA, script) if script.each_line.any? { |line| line.chomp == "__END__" }
end
RubyVM::InstructionSequence.compile(File.read($0), $0, File.expand_path(File.basename($0))).eval
