import com.sun.source.util.JavacTask;
import com.sun.source.util.TaskEvent;
import com.sun.source.util.TaskListener;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import javax.lang.model.element.ExecutableElement;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.TypeElement;
import javax.lang.model.util.ElementFilter;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/**
 * Compile FILE DIRECTORY: javac, but the file need not be named after its public class. Writes the
 * classes to DIRECTORY, with an argument file for java, "main", that names the class to start
 * after the options in $JAVA_OPTS.
 */
public class Compile implements TaskListener {
    private record Candidate(String name, int rank) {}

    private final List<Candidate> candidates = new ArrayList<>();
    private final JavaFileObject source;
    private final JavacTask task;

    private Compile(Path file, String directory) {
        source = new SimpleJavaFileObject(file.toUri(), JavaFileObject.Kind.SOURCE) {
            @Override
            public boolean isNameCompatible(String name, Kind kind) {
                return !name.endsWith("-info");
            }

            @Override
            public CharSequence getCharContent(boolean ignoreErrors) throws IOException {
                return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
            }
        };
        String paths = System.getenv().getOrDefault("CLASSPATH", ".") + ":" + file.getParent();
        List<String> options = List.of("-d", directory, "-cp", paths, "-proc:none");
        task = (JavacTask) ToolProvider.getSystemJavaCompiler()
            .getTask(null, null, null, options, null, List.of(source));
        task.addTaskListener(this);
    }

    @Override
    public void finished(TaskEvent event) {
        if (event.getKind() == TaskEvent.Kind.ANALYZE && event.getTypeElement() != null
            && event.getSourceFile().toUri().equals(source.toUri()))
            findMain(event.getTypeElement());
    }

    private static boolean isMain(ExecutableElement method) {
        return method.getSimpleName().contentEquals("main")
            && method.getModifiers().contains(Modifier.STATIC)
            && method.getParameters().size() == 1;
    }

    /** The public class comes first, then the others in the file's order, then nested ones. */
    private void findMain(TypeElement type) {
        int rank = type.getNestingKind().isNested() ? 2
            : type.getModifiers().contains(Modifier.PUBLIC) ? 0 : 1;

        for (ExecutableElement method : ElementFilter.methodsIn(task.getElements().getAllMembers(type)))
            if (isMain(method))
                candidates.add(new Candidate(task.getElements().getBinaryName(type).toString(), rank));
        for (TypeElement nested : ElementFilter.typesIn(type.getEnclosedElements()))
            findMain(nested);
    }

    public static void main(String[] arguments) throws IOException {
        Compile compile = new Compile(Path.of(arguments[0]).toAbsolutePath(), arguments[1]);

        if (!compile.task.call())
            System.exit(1);
        if (compile.candidates.isEmpty()) {
            System.err.println("error: no class has a public static void main(String[] args)");
            System.exit(1);
        }
        compile.candidates.sort(Comparator.comparingInt(Candidate::rank));
        String paths = arguments[1] + ":" + System.getenv().getOrDefault("CLASSPATH", ".");
        Files.writeString(Path.of(arguments[1], "main"),
            System.getenv().getOrDefault("JAVA_OPTS", "")
                + "\n-cp \"" + paths.replace("\\", "\\\\").replace("\"", "\\\"") + "\" "
                + compile.candidates.get(0).name() + "\n");
    }
}
